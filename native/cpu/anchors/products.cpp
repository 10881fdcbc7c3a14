// Hands matmul, convolution and attention their operands, and runs the body on what they give back.
#include <cstring>

#include "cpu/anchors/anchors.h"
#include "cpu/instruction_set.h"

namespace tenstile::cpu {
namespace {

// Closes the gaps between whole rows, so that the body takes many at once.
void write_short_rows(BodyWriter& writer, int64_t corner, const ResultBlock& block, int64_t bytes,
                      int thread) {
  alignas(kWidestValue) std::byte together[kBlock * kWidestValue];
  const auto* values = static_cast<const std::byte*>(block.values);
  const int64_t most_rows = kBlock / block.columns, row_bytes = block.columns * bytes;
  for (int64_t top = 0; top < block.rows; top += most_rows) {
    const int64_t rows = least(most_rows, block.rows - top);
    for (int64_t row = 0; row < rows; ++row)
      std::memcpy(together + row * row_bytes, values + (top + row) * block.row_stride * bytes, row_bytes);
    writer.write(corner + top * block.columns, rows * block.columns, together, thread);
  }
}

}  // namespace

struct Epilogue::Body {
  const ProductKernel& product;
  BodyWriter writer;
};

void Epilogue::finish(const ResultBlock& block, int thread) const {
  const ProductKernel& product = body->product;
  const int64_t corner = (block.batch * product.rows + block.row) * product.columns + block.column;
  const auto* values = static_cast<const std::byte*>(block.values);
  if (block.columns == product.columns && block.row_stride == product.columns) {
    return body->writer.write(corner, block.rows * block.columns, values, thread);
  }
  const int64_t bytes = bytes_of(product.compute_type);
  if (block.columns == product.columns && block.columns < kShortestRow)
    return write_short_rows(body->writer, corner, block, bytes, thread);
  for (int64_t row = 0; row < block.rows; ++row) {
    body->writer.write(corner + row * product.columns, block.columns, values + row * block.row_stride * bytes,
                       thread, product.columns);
  }
}

namespace {

Matrices matrices_of(const std::optional<Walk>& walk) {
  if (!walk) return {};
  Matrices matrices{
      walk->address(walk->offset), walk->dtype, {}, walk->axes[walk->rank - 2].stride, walk->inner().stride};
  for (int axis = 0; axis < walk->rank - 2; ++axis) matrices.batch_strides[axis] = walk->axes[axis].stride;
  return matrices;
}

// It has no data unless the output is one run of the compute type.
Matrices contiguous_output_of(const ProductKernel& product) {
  const Access& output = product.body.output;
  if (output.lookup || output.walk.dtype != product.compute_type) return {};
  Matrices matrices{output.adjacent(0, product.body.size), product.compute_type, {}, product.columns, 1};
  for (int64_t axis = product.batches.rank - 1, stride = product.rows * product.columns; axis >= 0; --axis) {
    matrices.batch_strides[axis] = stride;
    stride *= product.batches.shape[axis];
  }
  return matrices;
}

template <typename Problem, typename Solve>
void run_product(const ProductKernel& product, const Problem& problem, Solve solve, const Threads& threads) {
  Epilogue::Body body{product, BodyWriter(product.body, threads)};
  const Matrices output = product.direct ? matrices_of(product.direct) : contiguous_output_of(product);
  const Epilogue epilogue{product.direct ? &output : nullptr, output.data ? &output : nullptr, &body};
  solve(problem, epilogue, body.writer.threads());
}

}  // namespace

void run_kernel(const MatmulKernel& kernel, const Threads& threads) {
  const ProductKernel& product = kernel.product;
  const MatmulProblem problem{
      .compute_type = product.compute_type,
      .batches = product.batches,
      .rows = product.rows,
      .depth = kernel.depth,
      .columns = product.columns,
      .a = matrices_of(kernel.a),
      .b = matrices_of(kernel.b),
      .is_rough = kernel.is_rough,
      .is_packed = kernel.is_packed,
  };
  run_product(product, problem, active_instruction_set().matmul, threads);
}

void run_kernel(const PackKernel& kernel, const Threads& threads) {
  auto* weights = reinterpret_cast<float*>(kernel.weights->data);
  active_instruction_set().repack({weights, kernel.depth, kernel.columns, kernel.is_undoing}, threads);
}

void run_kernel(const QuantizeKernel& kernel, const Threads& threads) {
  active_instruction_set().quantize({matrices_of(kernel.source), kernel.result.matrix()}, threads);
}

void run_kernel(const QuantizedMatmulKernel& kernel, const Threads& threads) {
  const ProductKernel& product = kernel.product;
  const QuantizedMatmulProblem problem{product.batches.count * product.rows, product.rows,
                                       matrices_of(kernel.a), kernel.weights.matrix(),
                                       kernel.activation_bits};
  run_product(product, problem, active_instruction_set().quantized_matmul, threads);
}

void run_kernel(const ConvKernel& kernel, const Threads& threads) {
  const ProductKernel& product = kernel.product;
  const Walk& images = kernel.images;
  const ConvProblem problem{
      .images = images.address(images.offset),
      .weights = kernel.weights.start(),
      .image_dtype = images.dtype,
      .weight_dtype = kernel.weights.dtype,
      .is_packed = kernel.is_packed,
      .image_count = product.batches.count,
      .image_pitch = images.axes[0].stride,
      .channel_pitch = images.axes[1].stride,
      .groups = kernel.groups,
      .channels = kernel.channels,
      .filters = product.rows / kernel.groups,
      .down = kernel.down,
      .across = kernel.across,
      .bias = kernel.bias ? reinterpret_cast<const float*>(kernel.bias->start()) : nullptr,
      .has_relu = kernel.has_relu,
      .is_rough = kernel.is_rough,
  };
  run_product(product, problem, active_instruction_set().convolve, threads);
}

void run_kernel(const AttentionKernel& kernel, const Threads& threads) {
  const ProductKernel& product = kernel.product;
  const AttentionProblem problem{
      .batches = product.batches,
      .queries = product.rows,
      .keys = kernel.keys,
      .key_rows = kernel.key_rows,
      .key_width = kernel.key_width,
      .value_width = product.columns,
      .scale = kernel.scale,
      .softcap = kernel.softcap,
      .q = matrices_of(kernel.q),
      .k = matrices_of(kernel.k),
      .v = matrices_of(kernel.v),
      .mask = matrices_of(kernel.mask),
      .key_start = matrices_of(kernel.key_start),
      .key_end = matrices_of(kernel.key_end),
      .block_table = matrices_of(kernel.block_table),
  };
  run_product(product, problem, active_instruction_set().attention, threads);
}

}  // namespace tenstile::cpu
