// Rounds the left operand of a product by quantized weights to integers, a block at a time.
#pragma once

#include "cpu/matmul/matrix.h"
#include "cpu/quantized/matrix.h"
#include "cpu/quantized/multipliers.h"

namespace tenstile::cpu::TENSTILE_ISA {

// The rows of a strip.
inline constexpr int kHeight = kRegisters / 4;

// A block of a row. They lie by strips, then by depth, and then by row.
template <typename Multiplier>
struct Activations {
  Multiplier::Activation values[kLength];
  // Makes up for the codes being unsigned, and holds the multiplier's base.
  int32_t offset;
  float scale;
};

// For each lane of a block.
template <typename Multiplier>
TENSTILE_INLINE Floats peaks_of(const float* from, const float* column_scales) {
  const auto at = [&](int k) { return load(from + k) * load(column_scales + k); };
  Ints largest = bit_cast<Ints>(splat(0x1p-126f * Multiplier::kLargest));
  TENSTILE_UNROLLED for (int k = 0; k < kLength / 2; k += kLanes) {
    largest = larger_bits(largest, Multiplier::size_of(at(k), at(k + kLength / 2)));
  }
  return bit_cast<Floats>(largest);
}

// Returns each lane's total. With a scale of NaN the values mean nothing.
template <typename Multiplier>
TENSTILE_INLINE Floats round_block(const float* from, const float* column_scales, float inverse,
                                   Activations<Multiplier>& block) {
  Ints values[kLength / kLanes] = {}, total{};
  if (inverse > 0) [[likely]] {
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
  return convert<Floats>(total);
}

// Four blocks at a time share the folding of their lanes. The last is repeated to fill them up. A row takes
// two sweeps, so that no block waits for its scale.
template <typename Multiplier>
TENSTILE_INLINE void round_row(const float* from, const QuantizedMatrix& weights,
                               Activations<Multiplier>* row) {
  const int64_t last = weights.blocks() - 1;
  const int32_t shift = Multiplier::kCodeShift - weights.zero();
  const float* column_scales = weights.column_scales();
  const auto larger = [](Floats a, Floats b) {
    return bit_cast<Floats>(larger_bits(bit_cast<Ints>(a), bit_cast<Ints>(b)));
  };
  const auto for_each_of_four = [&](int64_t first, const auto& visit) __attribute__((always_inline)) {
    TENSTILE_UNROLLED for (int i = 0; i < kQuad; ++i) {
      const int64_t block = least(first + i, last);
      visit(i, block * kLength, row[block * kHeight]);
    }
  };
  Floats four[kQuad];
  for (int64_t first = 0; first <= last; first += kQuad) {
    for_each_of_four(
        first, [&](int i, int64_t k, auto&) { four[i] = peaks_of<Multiplier>(from + k, column_scales + k); });
    const Floats peaks = fold_each(four, larger);
    // NaN if the block is not finite.
    const Floats scales = peaks * (1 / Multiplier::kLargest) + (peaks - peaks);
    for_each_of_four(first, [&](int i, int64_t, auto& block) { block.scale = scales[i]; });
  }
  for (int64_t first = 0; first <= last; first += kQuad) {
    for_each_of_four(first, [&](int i, int64_t k, auto& block) {
      four[i] = round_block(from + k, column_scales + k, 1 / block.scale, block);
    });
    const Ints offsets = convert<Ints>(sum_each(four)) * shift + bit_cast<int32_t>(Multiplier::kBase);
    for_each_of_four(first, [&](int i, int64_t, auto& block) { block.offset = offsets[i]; });
  }
}

// `room` is for a row that cannot be read where it lies.
template <typename Multiplier>
void round_strip(const Matrix& a, const QuantizedMatrix& weights, float* room,
                 Activations<Multiplier>* strip) {
  const bool is_in_place = a.has_f32_rows() && a.columns % kLength == 0;
  if (!is_in_place) __builtin_memset(room + (weights.blocks() - 1) * kLength, 0, kLength * sizeof(float));
  for (int64_t row = 0; row < a.rows; ++row) {
    const Matrix from = copied_unless(is_in_place, a.some_rows(row, 1), room);
    round_row(floats_of(from), weights, strip + row);
  }
}

}  // namespace tenstile::cpu::TENSTILE_ISA
