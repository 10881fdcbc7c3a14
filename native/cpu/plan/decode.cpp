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
                      reader.expression(times(results, length), fold.bytes),
                      reader.body(results, fold.bytes)};
}

Kernel read_normalize(PlanReader& reader) {
  const auto op = static_cast<NormalizeOp>(reader.integer(0, static_cast<int>(NormalizeOp::kRmsNorm)));
  const Normalization how{op, reader.size(), reader.number()};
  const int64_t size = times(reader.size(), how.length);
  const DType lane = reader.dtype();
  require(lane == DType::kF32 || lane == DType::kF64, "only floats are normalized");
  return NormalizeKernel{how, lane, reader.expression(size, bytes_of(lane)),
                         reader.body(size, bytes_of(lane))};
}

ProductKernel read_product(PlanReader& reader) {
  Batches batches{static_cast<int>(reader.integer(0, kMaxRank - 2)), {}, 1};
  for (int64_t& length : std::span(batches.shape, batches.rank)) {
    length = reader.size();
    batches.count = times(batches.count, length);
  }
  const int64_t rows = reader.size(), columns = reader.size();
  const DType lane = reader.dtype();
  require(!is_narrow(lane), "a product is computed in a lane of numbers");
  std::optional<Walk> direct;
  if (reader.flag()) {
    direct = reader.matrices(batches, rows, columns);
    require(direct->dtype == lane && direct->inner().stride == 1,
            "a direct output has adjacent columns of its lane");
  }
  return {batches, rows,   columns,
          lane,    direct, reader.body(times(batches.count, times(rows, columns)), bytes_of(lane))};
}

Walk read_operand(PlanReader& reader, const ProductKernel& product, int64_t rows, int64_t columns) {
  const Walk operand = reader.matrices(product.batches, rows, columns);
  require(lane_of(operand.dtype) == product.lane, "a product's operands share its lane");
  return operand;
}

Kernel read_matmul(PlanReader& reader) {
  MatmulKernel kernel{read_product(reader), reader.size(), {}, {}, reader.flag()};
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

std::optional<Walk> read_key_limit(PlanReader& reader, const ProductKernel& product) {
  if (!reader.flag()) return std::nullopt;
  const Walk limit = reader.matrices(product.batches, product.rows, 1);
  require(limit.dtype == DType::kI32, "the limits of keys are i32");
  return limit;
}

Kernel read_attention(PlanReader& reader) {
  AttentionKernel kernel{};
  const ProductKernel& product = kernel.product = read_product(reader);
  require(product.lane == DType::kF32, "attention is in f32");
  kernel.keys = reader.size(0);
  kernel.key_width = reader.size(0);
  kernel.scale = static_cast<float>(reader.number());
  kernel.q = read_operand(reader, product, product.rows, kernel.key_width);
  kernel.k = read_operand(reader, product, kernel.keys, kernel.key_width);
  kernel.v = read_operand(reader, product, kernel.keys, product.columns);
  if (reader.flag()) kernel.mask = read_operand(reader, product, product.rows, kernel.keys);
  kernel.key_start = read_key_limit(reader, product);
  kernel.key_end = read_key_limit(reader, product);
  return std::make_unique<AttentionKernel>(std::move(kernel));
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

// In the order of KERNEL_KINDS in lib/backends/cpu/.
constexpr Kernel (*kKernelReaders[])(PlanReader&) = {
    read_elementwise, read_reduce, read_normalize, read_matmul, read_attention, read_tile, read_pack};

}  // namespace

Plan decode_plan(std::span<const double> words, std::span<const Slot> buffers) {
  Plan plan;
  PlanReader reader(words, buffers, plan);
  while (!reader.is_done()) {
    plan.kernels.push_back(kKernelReaders[reader.integer(0, std::ssize(kKernelReaders) - 1)](reader));
  }
  return plan;
}

}  // namespace tenstile::cpu
