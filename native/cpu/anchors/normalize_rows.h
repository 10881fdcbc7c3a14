// The two ways of normalizing rows of f32, and what they share.
#pragma once

#include "cpu/anchors/normalize.h"
#include "cpu/math/exponential.h"

namespace tenstile::cpu::TENSTILE_ISA {

inline constexpr int64_t kFloatsPerLine = 16;

inline constexpr int64_t kLongestShortRow = longest_short_row(kLanes);

void normalize_short_rows(const Normalization& how, Affine affine, const RowsToNormalize& rows);

// Whether squares of f32 neither overflowed nor lost much to underflow. It takes a number or a vector.
template <typename T>
TENSTILE_INLINE auto is_trustworthy(T variance) {
  return (variance > 0x1p-100f) & (variance < 0x1p127f);
}

// e^x, but where that is exactly 1 it gives 0, and counts in `ones`.
TENSTILE_INLINE Floats power_unless_one(Floats x, Ints& ones) {
  const Mask is_one = x == 0;
  ones -= is_one;
  return select(is_one, Floats{}, math::exp(x));
}

}  // namespace tenstile::cpu::TENSTILE_ISA
