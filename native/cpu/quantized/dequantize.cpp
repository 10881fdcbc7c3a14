#include <bit>
#include <cstring>

#include "cpu/anchors/anchors.h"

namespace tenstile::cpu {
namespace {

constexpr int64_t kValuesWorthWaking = 1 << 15;

template <int Bits>
void read_row(const QuantizedMatrix& matrix, int64_t row, float* values) {
  constexpr int kLength = QuantizedMatrix::kBlockLength, kPerLine = kLength / Bits;
  for (int64_t block = 0; block < matrix.blocks(); ++block) {
    uint16_t upper_half = 0;
    std::memcpy(&upper_half, matrix.scale(row, block), sizeof upper_half);
    const auto scale = std::bit_cast<float>(uint32_t{upper_half} << 16);
    const std::byte* lines = matrix.codes(row, block);
    uint8_t codes[kLength];
    for (int k = 0; k < kLength; k += QuantizedMatrix::kQuadBytes) {
      uint32_t quad = 0;
      std::memcpy(&quad, lines + k / kPerLine * QuantizedMatrix::kLineBytes, sizeof quad);
      if constexpr (Bits == 4) quad = quad >> (k % kPerLine) & 0x0f0f0f0f;
      std::memcpy(codes + k, &quad, sizeof quad);
    }
    const float* column_scales = matrix.column_scales() + block * kLength;
    float whole[kLength];
    for (int k = 0; k < kLength; ++k)
      whole[k] = static_cast<float>(codes[k] - (1 << (Bits - 1))) * scale * column_scales[k] + 0.0f;
    std::memcpy(values + block * kLength, whole,
                least(kLength, matrix.depth - block * kLength) * sizeof(float));
  }
}

}  // namespace

void run_kernel(const DequantizeKernel& kernel, const Threads& threads) {
  const QuantizedMatrix matrix = kernel.source.matrix();
  const int64_t each = divide_up(kValuesWorthWaking, matrix.depth);
  threads.for_each(divide_up(kernel.count, each), [&](int64_t task, int /*thread*/) {
    for (int64_t i = task * each; i < least(kernel.count, (task + 1) * each); ++i) {
      const int64_t row = kernel.rows ? kernel.rows->displacement(kernel.rows->indices.run_at(i).offset) : i;
      (matrix.bits == 8
           ? read_row<8>
           : read_row<4>)(matrix, row, reinterpret_cast<float*>(kernel.values->data) + i * matrix.depth);
    }
  });
}

}  // namespace tenstile::cpu
