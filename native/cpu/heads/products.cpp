// Hands matmul and attention their operands, and runs the body on what they give back.
#include "cpu/heads/heads.h"
#include "cpu/instruction_set.h"

namespace tenstile::cpu {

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
  for (int64_t row = 0; row < block.rows; ++row) {
    body->writer.write(corner + row * product.columns, block.columns,
                       values + row * block.row_stride * bytes_of(product.lane), thread);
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

template <typename Problem, typename Solve>
void run_product(const ProductKernel& product, const Problem& problem, Solve solve, const Threads& threads) {
  Epilogue::Body body{product, BodyWriter(product.body, threads)};
  const Matrices direct = matrices_of(product.direct);
  solve(problem, Epilogue{product.direct ? &direct : nullptr, &body}, body.writer.threads());
}

}  // namespace

void run_kernel(const MatmulKernel& kernel, const Threads& threads) {
  const ProductKernel& product = kernel.product;
  const MatmulProblem problem{
      .lane = product.lane,
      .batches = product.batches,
      .rows = product.rows,
      .depth = kernel.depth,
      .columns = product.columns,
      .a = matrices_of(kernel.a),
      .b = matrices_of(kernel.b),
      .is_packed = kernel.is_packed,
  };
  run_product(product, problem, active_instruction_set().matmul, threads);
}

void run_kernel(const PackKernel& kernel, const Threads& threads) {
  auto* weights = reinterpret_cast<float*>(kernel.weights->data);
  active_instruction_set().repack({weights, kernel.depth, kernel.columns, kernel.is_undoing}, threads);
}

void run_kernel(const AttentionKernel& kernel, const Threads& threads) {
  const ProductKernel& product = kernel.product;
  const AttentionProblem problem{
      .batches = product.batches,
      .queries = product.rows,
      .keys = kernel.keys,
      .key_width = kernel.key_width,
      .value_width = product.columns,
      .scale = kernel.scale,
      .q = matrices_of(kernel.q),
      .k = matrices_of(kernel.k),
      .v = matrices_of(kernel.v),
      .mask = matrices_of(kernel.mask),
      .key_start = matrices_of(kernel.key_start),
      .key_end = matrices_of(kernel.key_end),
  };
  run_product(product, problem, active_instruction_set().attention, threads);
}

}  // namespace tenstile::cpu
