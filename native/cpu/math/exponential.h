#pragma once

#include "cpu/math/common.h"

namespace tenstile::cpu::TENSTILE_ISA::math {

// (1 + excess) * 2^n, with the first factor within sqrt(2) of 1.
struct Exponential {
  // n + kBiasedRounder
  Floats rounded;
  Floats excess;

  static constexpr float kBiasedRounder = kRounder + kBias;

  // 2^n, which must be a normal number.
  TENSTILE_INLINE Floats scale() const { return bit_cast<Floats>(bit_cast<Uints>(rounded) << kFractionBits); }

  // x * 2^n in two steps, so that only the result can overflow or be denormal.
  TENSTILE_INLINE Floats scaled(Floats x) const {
    const Uints biased_twice = bit_cast<Uints>(rounded) + kBias;
    const Uints half = biased_twice >> 1;
    return x * bit_cast<Floats>(half << kFractionBits) *
           bit_cast<Floats>((biased_twice - half) << kFractionBits);
  }

  // Both of these need a normal 2^n.
  TENSTILE_INLINE Floats value() const { return multiply_add(excess, scale(), scale()); }
  TENSTILE_INLINE Floats minus_one() const { return multiply_add(excess, scale(), scale() - 1.0f); }
};

// Between these, 2^n is normal and so is any product with `excess` that matters.
inline constexpr float kExpIsNormal = 64;
// Past this, e^x is infinite or zero, even when multiplied by x.
inline constexpr float kExpSaturates = 110;

// e^(x + correction), for |x| <= kExpSaturates and a tiny correction.
template <typename... Correction>
TENSTILE_INLINE Exponential exponential(Floats x, Correction... correction) {
  const Floats rounded =
      multiply_add(x, splat(std::numbers::log2e_v<float>), splat(Exponential::kBiasedRounder));
  const Floats n = rounded - Exponential::kBiasedRounder;
  const Floats exact = multiply_add(n, splat(-kLn2Parts[0]), x);
  const Floats r = (multiply_add(n, splat(-kLn2Parts[1]), exact) + ... + correction);
  return {rounded, multiply_add(r * r, polynomial(r, kExp), r)};
}

TENSTILE_INLINE Floats exp(Floats x) {
  if (!any(abs(x) > kExpIsNormal)) [[likely]] {
    return exponential(x).value();
  }
  const Exponential power = exponential(clamp(x, -kExpSaturates, kExpSaturates));
  return power.scaled(power.excess + 1.0f);
}

TENSTILE_INLINE Floats exp2(Floats x) {
  constexpr float kSaturates = 160;
  const Floats bounded = clamp(x, -kSaturates, kSaturates);
  const Floats rounded = bounded + Exponential::kBiasedRounder;
  const Floats r = bounded - (rounded - Exponential::kBiasedRounder);
  return Exponential{rounded, {}}.scaled(multiply_add(r, polynomial(r, kExp2), splat(1.0f)));
}

// For |x| < 700. Good to 2^-26 of the distance to the nearest power of two, so it can stand cancellation.
TENSTILE_INLINE Doubles wide_exp(Doubles x) {
  constexpr double kBiasedRounder = kDoubleRounder + kDoubleBias;
  const Doubles rounded = multiply_add(x, splat(std::numbers::log2e), splat(kBiasedRounder));
  const Doubles r = multiply_add(rounded - kBiasedRounder, splat(-std::numbers::ln2), x);
  const auto scale = bit_cast<Doubles>(bit_cast<Ulongs>(rounded) << kDoubleFractionBits);
  return multiply_add(multiply_add(r * r, polynomial(r, kExp), r), scale, scale);
}

TENSTILE_INLINE Doubles wide_expm1(Doubles x) { return wide_exp(x) - 1.0; }

TENSTILE_INLINE Floats expm1(Floats x) {
  return select(abs(x) < 0x1p-24f, x, in_doubles<wide_expm1>(clamp(x, -kExpSaturates, kExpSaturates)));
}

// Of a softmax. A weight below the normal range is lost beside the peak's, and would slow its products down.
TENSTILE_INLINE Floats weight_of(Floats below_peak) {
  constexpr float kNegligible = -87;
  return select(below_peak < kNegligible, Floats{}, exponential(below_peak).value());
}

}  // namespace tenstile::cpu::TENSTILE_ISA::math
