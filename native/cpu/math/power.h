#pragma once

#include "cpu/math/exponential.h"
#include "cpu/math/logarithm.h"

namespace tenstile::cpu::TENSTILE_ISA::math {

TENSTILE_INLINE Floats rsqrt(Floats x) { return 1.0f / sqrt(x); }

TENSTILE_INLINE Floats xlogy(Floats x, Floats y) { return select(x == 0.0f, Floats{}, x * log(y)); }

// For a positive, finite base.
TENSTILE_INLINE Doubles wide_pow(Doubles base, Doubles exponent) {
  const Doubles limit = splat(double{kExpSaturates});
  const Doubles logarithm = exponent * wide_log(base);
  const Doubles capped = limit < logarithm ? limit : logarithm;
  return wide_exp(-limit > capped ? -limit : capped);
}

TENSTILE_INLINE Floats pow(Floats base, Floats exponent) {
  const Floats size = abs(base);
  const Mask is_ordinary = (size > 0.0f) & (size < kInfinity);
  const Floats limit = select((size > 1.0f) ^ (exponent < 0.0f), splat(kInfinity), Floats{});
  Floats power = select(is_ordinary, in_doubles<wide_pow>(size, exponent), limit);
  power = select(is_nan(base) | is_nan(exponent), splat(kNan), power);
  power = select((exponent == 0.0f) | (base == 1.0f), splat(1.0f), power);
  if (!any(has_sign_bit(base))) return power;

  const Mask is_whole = round(exponent) == exponent;
  const Mask is_odd = is_whole & (round(exponent * 0.5f) * 2.0f != exponent);
  power = select(size == 1.0f, splat(1.0f), power);
  power = select(is_odd, flip_sign(power, base), power);
  return select(is_ordinary & (base < 0.0f) & ~is_whole, splat(kNan), power);
}

TENSTILE_INLINE Doubles wide_hypot(Doubles x, Doubles y) { return sqrt(multiply_add(x, x, y * y)); }

TENSTILE_INLINE Floats hypot(Floats x, Floats y) {
  return select((abs(x) == kInfinity) | (abs(y) == kInfinity), splat(kInfinity),
                in_doubles<wide_hypot>(x, y));
}

}  // namespace tenstile::cpu::TENSTILE_ISA::math
