#include <algorithm>
#include <numeric>

#include "cpu/plan/reader.h"

namespace tenstile::cpu {
namespace {

Kernel read_elementwise(PlanReader& reader) { return ElementwiseKernel{reader.body(reader.size(), 0)}; }

Kernel read_reduce(PlanReader& reader) {
  const int64_t outer = reader.size(), length = reader.size(), inner = reader.size();
  const Fold& fold = reader.fold();
  const int64_t results = times(outer, inner);
  return ReduceKernel{outer,
                      length,
                      inner,
                      &fold,
                      reader.expression(times(results, length), fold.input_bytes),
                      reader.body(results, fold.bytes)};
}

Kernel read_normalize(PlanReader& reader) {
  const auto op = static_cast<NormalizeOp>(reader.integer(0, static_cast<int>(NormalizeOp::kRmsNorm)));
  const Normalization how{op, reader.size(), reader.number()};
  const int64_t size = times(reader.size(), how.length);
  const DType compute_type = reader.dtype();
  require(compute_type == DType::kF32 || compute_type == DType::kF64, "only floats are normalized");
  return NormalizeKernel{how, compute_type, reader.expression(size, bytes_of(compute_type)),
                         reader.body(size, bytes_of(compute_type))};
}

ProductKernel read_product(PlanReader& reader) {
  Batches batches{static_cast<int>(reader.integer(0, kMaxRank - 2)), {}, 1};
  for (int64_t& length : std::span(batches.shape, batches.rank)) {
    length = reader.size();
    batches.count = times(batches.count, length);
  }
  const int64_t rows = reader.size(), columns = reader.size();
  const DType compute_type = reader.dtype();
  require(!is_narrow(compute_type), "a product is computed in a compute type of numbers");
  std::optional<Walk> direct;
  if (reader.flag()) {
    direct = reader.matrices(batches, rows, columns);
    require(direct->dtype == compute_type && direct->inner().stride == 1,
            "a direct output has adjacent columns of its compute type");
  }
  return {batches, rows,
          columns, compute_type,
          direct,  reader.body(times(batches.count, times(rows, columns)), bytes_of(compute_type))};
}

Walk read_operand(PlanReader& reader, const ProductKernel& product, int64_t rows, int64_t columns) {
  const Walk operand = reader.matrices(product.batches, rows, columns);
  require(compute_type_of(operand.dtype) == product.compute_type,
          "a product's operands share its compute type");
  return operand;
}

Kernel read_matmul(PlanReader& reader) {
  MatmulKernel kernel{read_product(reader), reader.size(), {}, {}, reader.flag(), reader.flag()};
  kernel.a = read_operand(reader, kernel.product, kernel.product.rows, kernel.depth);
  kernel.b = read_operand(reader, kernel.product, kernel.depth, kernel.product.columns);
  const Walk& b = kernel.b;
  const bool is_packable = b.dtype == DType::kF32 && b.axes[b.rank - 2].stride == 1 &&
                           b.inner().stride == kernel.depth &&
                           Packing::fits(kernel.depth, kernel.product.columns);
  require(is_packable || !kernel.is_packed, "packed weights make whole panels");
  return std::make_unique<MatmulKernel>(std::move(kernel));
}

Kernel read_pack(PlanReader& reader) {
  const PackKernel kernel{&reader.slot(), reader.size(), reader.size(), reader.flag()};
  const int64_t bytes = times(times(kernel.depth, kernel.columns), sizeof(float));
  require(Packing::fits(kernel.depth, kernel.columns) && bytes == kernel.weights->bytes,
          "packed weights make whole panels");
  require(reinterpret_cast<uintptr_t>(kernel.weights->data) % sizeof(float) == 0,
          "a buffer is aligned for its dtype");
  return kernel;
}

Quantized read_quantized(PlanReader& reader) {
  const Quantized quantized{&reader.slot(), reader.integer(4, 8), reader.size(), reader.size()};
  const QuantizedMatrix matrix = quantized.matrix();
  require(
      matrix.bits % 4 == 0 && times(matrix.panels(), matrix.panel_bytes()) + matrix.column_scales_bytes() ==
                                  quantized.slot->bytes,
      "a quantized matrix fills its buffer");
  require(reinterpret_cast<uintptr_t>(matrix.data) % sizeof(float) == 0, "a buffer is aligned for its dtype");
  return quantized;
}

Walk read_floats(PlanReader& reader, int64_t rows, int64_t columns) {
  const Walk floats = reader.matrices({}, rows, columns);
  require(compute_type_of(floats.dtype) == DType::kF32, "what is quantized is f32 or narrower");
  return floats;
}

Kernel read_quantize(PlanReader& reader) {
  const Quantized result = read_quantized(reader);
  return QuantizeKernel{result, read_floats(reader, result.rows, result.depth)};
}

Kernel read_dequantize(PlanReader& reader) {
  DequantizeKernel kernel{read_quantized(reader), reader.size(), {}, {}};
  if (reader.flag()) {
    kernel.rows = Lookup{reader.indices(kernel.count), {kernel.source.rows, 1}};
  } else {
    require(kernel.count == kernel.source.rows, "a result fills its buffer");
  }
  kernel.values = &reader.whole(DType::kF32, times(kernel.count, kernel.source.depth));
  return kernel;
}

Kernel read_quantized_matmul(PlanReader& reader) {
  QuantizedMatmulKernel kernel{read_product(reader), read_quantized(reader), reader.integer(7, 16), {}};
  const ProductKernel& product = kernel.product;
  require(product.compute_type == DType::kF32 && product.columns == kernel.weights.rows,
          "each row of quantized weights gives a column of f32");
  kernel.a = read_floats(reader, times(product.batches.count, product.rows), kernel.weights.depth);
  return std::make_unique<QuantizedMatmulKernel>(std::move(kernel));
}

std::optional<Walk> read_key_limit(PlanReader& reader, const ProductKernel& product) {
  if (!reader.flag()) return std::nullopt;
  const Walk limit = reader.matrices(product.batches, product.rows, 1);
  require(limit.dtype == DType::kI32, "the limits of keys are i32");
  return limit;
}

Kernel read_attention(PlanReader& reader) {
  AttentionKernel kernel{};
  const ProductKernel& product = kernel.product = read_product(reader);
  require(product.compute_type == DType::kF32, "attention is in f32");
  kernel.key_rows = reader.size(0);
  const int64_t blocks = reader.size(0);
  kernel.keys = blocks > 0 ? times(blocks, kBlockKeys) : kernel.key_rows;
  kernel.key_width = reader.size(0);
  kernel.scale = static_cast<float>(reader.number());
  kernel.softcap = static_cast<float>(reader.number());
  kernel.q = read_operand(reader, product, product.rows, kernel.key_width);
  kernel.k = read_operand(reader, product, kernel.key_rows, kernel.key_width);
  kernel.v = read_operand(reader, product, kernel.key_rows, product.columns);
  if (blocks > 0) {
    kernel.block_table = reader.matrices(product.batches, 1, blocks);
    require(kernel.block_table->dtype == DType::kI32, "a block table is i32");
  }
  if (reader.flag()) kernel.mask = read_operand(reader, product, product.rows, kernel.keys);
  kernel.key_start = read_key_limit(reader, product);
  kernel.key_end = read_key_limit(reader, product);
  return std::make_unique<AttentionKernel>(std::move(kernel));
}

WindowAxis read_window_axis(PlanReader& reader, Axis image) {
  const WindowAxis axis{image.length,  image.stride,   reader.size(), reader.size(),
                        reader.size(), reader.size(0), reader.size()};
  // Each throws if the windows reach further than can be counted.
  times(axis.taps - 1, axis.dilation);
  times(axis.windows - 1, axis.stride);
  return axis;
}

Kernel read_conv(PlanReader& reader) {
  ConvKernel kernel{};
  const ProductKernel& product = kernel.product = read_product(reader);
  kernel.groups = reader.size();
  kernel.channels = reader.size();
  require(product.batches.rank == 1 && product.rows % kernel.groups == 0, "filters make whole groups");
  const int64_t shape[] = {product.batches.count, times(kernel.groups, kernel.channels), reader.size(),
                           reader.size()};
  kernel.images = reader.shaped(shape);
  kernel.down = read_window_axis(reader, kernel.images.axes[2]);
  kernel.across = read_window_axis(reader, kernel.images.axes[3]);
  require(times(kernel.down.windows, kernel.across.windows) == product.columns, "each window has a result");
  const int64_t depth = times(kernel.channels, times(kernel.down.taps, kernel.across.taps));
  // The planes that an image is laid out in are no larger than about this.
  times(depth, product.columns);
  kernel.weights = reader.contiguous(reader.dtype(), times(product.rows, depth));
  for (const DType dtype : {product.compute_type, kernel.images.dtype, kernel.weights.dtype}) {
    require(compute_type_of(dtype) == DType::kF32, "a convolution is in f32");
  }
  if (reader.flag()) kernel.bias = reader.contiguous(DType::kF32, product.rows);
  kernel.has_relu = reader.flag();
  kernel.is_rough = reader.flag();
  kernel.is_packed = reader.flag();
  const bool is_packable = kernel.weights.dtype == DType::kF32 && kernel.groups == 1 &&
                           depth / kernel.channels <= kMostPackedTaps && Packing::fits(depth, product.rows);
  require(is_packable || !kernel.is_packed, "packed weights make whole panels");
  return std::make_unique<ConvKernel>(std::move(kernel));
}

Kernel read_cumsum(PlanReader& reader) {
  const DType dtype = reader.dtype();
  require(!is_narrow(dtype) && dtype < DType::kC64, "running totals are of a real compute type");
  const int64_t outer = reader.size(), length = reader.size(), inner = reader.size();
  const int64_t size = times(outer, times(length, inner));
  return CumsumKernel{outer, length, inner, reader.contiguous(dtype, size), &reader.whole(dtype, size)};
}

Kernel read_tile(PlanReader& reader) {
  const auto direction = reader.flag() ? layout::Direction::kToTiles : layout::Direction::kFromTiles;
  const DType dtype = reader.dtype();
  const TileKernel kernel{
      direction, {reader.size(), reader.size(), reader.size(), dtype, dtype}, &reader.slot(), &reader.slot()};
  require(kernel.row_major != kernel.tiles, "a layout changes between two buffers");
  kernel.tiling.check(kernel.row_major->bytes, kernel.tiles->bytes);
  return kernel;
}

Kernel read_sort(PlanReader& reader) {
  SortKernel kernel{};
  kernel.rows = reader.size();
  kernel.length = reader.integer(1, INT32_MAX);
  kernel.count = reader.integer(1, kernel.length);
  kernel.is_descending = reader.flag();
  kernel.input = reader.lines(kernel.rows, kernel.length);
  require(kernel.input.dtype < DType::kC64, "what is sorted has an order");
  const int64_t results = kernel.rows * kernel.count;
  if (reader.flag()) kernel.values = &reader.whole(kernel.input.dtype, results);
  if (reader.flag()) kernel.indices = &reader.whole(DType::kI32, results);
  return kernel;
}

struct KernelKind {
  const char* name;
  Kernel (*read)(PlanReader&);
};

constexpr KernelKind kKernelKinds[] = {
    {"elementwise", read_elementwise},
    {"reduce", read_reduce},
    {"normalize", read_normalize},
    {"matmul", read_matmul},
    {"attention", read_attention},
    {"tiles", read_tile},
    {"pack", read_pack},
    {"sort", read_sort},
    {"cumsum", read_cumsum},
    {"conv", read_conv},
    {"quantize", read_quantize},
    {"dequantize", read_dequantize},
    {"quantizedMatmul", read_quantized_matmul},
};

}  // namespace

std::vector<std::string> kernel_names() {
  std::vector<std::string> names;
  for (const KernelKind& kind : kKernelKinds) names.emplace_back(kind.name);
  return names;
}

Plan decode_plan(std::span<const double> words, std::span<const Slot> buffers) {
  Plan plan;
  PlanReader reader(words, buffers, plan);
  while (!reader.is_done()) {
    plan.kernels.push_back(kKernelKinds[reader.integer(0, std::ssize(kKernelKinds) - 1)].read(reader));
  }
  plan.endings.resize(plan.temporaries.size());
  std::iota(plan.endings.begin(), plan.endings.end(), 0);
  std::ranges::sort(plan.endings, {}, [&](size_t temporary) { return plan.temporaries[temporary].last; });
  return plan;
}

}  // namespace tenstile::cpu
