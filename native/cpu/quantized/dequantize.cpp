#include <bit>
#include <cstring>

#include "cpu/anchors/anchors.h"

namespace tenstile::cpu {
namespace {

constexpr int64_t kValuesWorthWaking = 1 << 15;

void read_row(const QuantizedMatrix& matrix, int64_t row, float* values) {
  constexpr int kLength = QuantizedMatrix::kBlockLength;
  const int per_line = matrix.bits == 8 ? 4 : 8, mask = 2 * matrix.zero() - 1;
  for (int64_t block = 0; block < matrix.blocks(); ++block, values += kLength) {
    uint16_t upper_half = 0;
    std::memcpy(&upper_half, matrix.scale(row, block), sizeof upper_half);
    const auto scale = std::bit_cast<float>(uint32_t{upper_half} << 16);
    const std::byte* codes = matrix.codes(row, block);
    const float* column_scales = matrix.column_scales() + block * kLength;
    for (int k = 0; k < least(kLength, matrix.depth - block * kLength); ++k) {
      const std::byte both = codes[k / per_line * QuantizedMatrix::kLineBytes + k % 4];
      const int code = std::to_integer<int>(both >> (k % per_line / 4 * 4)) & mask;
      values[k] = static_cast<float>(code - matrix.zero()) * scale * column_scales[k] + 0.0f;
    }
  }
}

}  // namespace

void run_kernel(const DequantizeKernel& kernel, const Threads& threads) {
  const QuantizedMatrix matrix = kernel.source.matrix();
  const int64_t each = divide_up(kValuesWorthWaking, matrix.depth);
  threads.for_each(divide_up(kernel.count, each), [&](int64_t task, int /*thread*/) {
    for (int64_t i = task * each; i < least(kernel.count, (task + 1) * each); ++i) {
      const int64_t row = kernel.rows ? kernel.rows->displacement(kernel.rows->indices.run_at(i).offset) : i;
      read_row(matrix, row, reinterpret_cast<float*>(kernel.values->data) + i * matrix.depth);
    }
  });
}

}  // namespace tenstile::cpu
