// Rounds the left operand of a product by quantized weights to integers, a block at a time.
#pragma once

#include "cpu/matmul/matrix.h"
#include "cpu/quantized/matrix.h"
#include "cpu/quantized/multipliers.h"

namespace tenstile::cpu::TENSTILE_ISA {

inline constexpr int kLength = QuantizedMatrix::kBlockLength;
// The rows of a strip.
inline constexpr int kHeight = kRegisters / 4;

// A block of a row. They lie by strips, then by depth, and then by row.
template <typename Multiplier>
struct Activations {
  Multiplier::Activation values[kLength];
  // Makes up for the codes being unsigned.
  int32_t offset;
  float scale;
};

// NaN if the block is not finite.
template <typename Multiplier>
TENSTILE_INLINE float scale_of(const float* from, const float* column_scales) {
  const auto larger = [](auto a, auto b) { return a > b ? a : b; };
  // As integers, a NaN is the largest of all.
  Ints largest = bit_cast<Ints>(splat(0x1p-126f * Multiplier::kLargest));
  TENSTILE_UNROLLED for (int k = 0; k < kLength; k += kLanes) largest =
      larger(largest, bit_cast<Ints>(Multiplier::size_of(load(from + k) * load(column_scales + k))));
  const auto peak = bit_cast<float>(fold_lanes<int32_t, kLanes>(largest, larger));
  return peak * (1 / Multiplier::kLargest) + (peak - peak);
}

template <typename Multiplier>
TENSTILE_INLINE void round_block(const float* from, const float* column_scales, int32_t zero,
                                 Activations<Multiplier>& block) {
  Ints values[kLength / kLanes] = {}, total{};
  if (block.scale > 0) [[likely]] {
    const float inverse = 1 / block.scale;
    TENSTILE_UNROLLED for (int k = 0; k < kLength; k += kLanes) {
      Floats x = load(from + k) * load(column_scales + k) * inverse;
      if constexpr (sizeof(typename Multiplier::Activation) == 2) {
        constexpr auto kEvenFirst = [](int lane) { return lane / 4 * 4 + lane % 2 * 2 + lane % 4 / 2; };
        x = shuffle<kEvenFirst>(x, x, std::make_integer_sequence<int, kLanes>());
      }
      total += values[k / kLanes] = nearest(x);
    }
  }
  store_narrowed(block.values, values);
  block.offset = (Multiplier::kCodeShift - zero) *
                 fold_lanes<int32_t, kLanes>(total, [](auto a, auto b) { return a + b; });
}

// `room` is for a row that cannot be read where it lies. A row takes two sweeps, so that no block waits for
// its scale.
template <typename Multiplier>
void round_strip(const Matrix& a, const QuantizedMatrix& weights, float* room,
                 Activations<Multiplier>* strip) {
  const int64_t blocks = weights.blocks();
  const int32_t zero = weights.zero();
  const float* column_scales = weights.column_scales();
  const bool is_in_place = a.has_f32_rows() && a.columns % kLength == 0;
  if (!is_in_place) __builtin_memset(room + (blocks - 1) * kLength, 0, kLength * sizeof(float));
  for (int64_t row = 0; row < a.rows; ++row) {
    const auto* from =
        reinterpret_cast<const float*>(copied_unless(is_in_place, a.some_rows(row, 1), room).data);
    for (int64_t i = 0; i < blocks; ++i)
      strip[i * kHeight + row].scale = scale_of<Multiplier>(from + i * kLength, column_scales + i * kLength);
    for (int64_t i = 0; i < blocks; ++i)
      round_block(from + i * kLength, column_scales + i * kLength, zero, strip[i * kHeight + row]);
  }
}

}  // namespace tenstile::cpu::TENSTILE_ISA
