#pragma once

#include "cpu/math/common.h"

namespace tenstile::cpu::TENSTILE_ISA::math {

inline constexpr float kSmallestNormal = 0x1p-126f;
inline constexpr float kRootOfHalf = std::numbers::sqrt2_v<float> / 2;

// (1 + excess) * 2^exponent, with the first factor within sqrt(2) of 1.
struct Factored {
  Floats exponent;
  Floats excess;

  TENSTILE_INLINE Floats log() const {
    const Floats of_fraction = multiply_add(excess * excess, polynomial(excess, kLog), excess);
    return multiply_add(exponent, splat(std::numbers::ln2_v<float>), of_fraction);
  }

  TENSTILE_INLINE Floats log2() const {
    return multiply_add(excess, polynomial(excess, kLog2), excess) + exponent;
  }
};

// The exponent of a Factored, for a positive normal x.
TENSTILE_INLINE Ints exponent_of(Floats x) {
  return bit_cast<Ints>(bit_cast<Uints>(x) - bit_cast<uint32_t>(kRootOfHalf)) >> kFractionBits;
}

// x / 2^exponent, where that is normal.
TENSTILE_INLINE Floats unscale(Floats x, Ints exponent) {
  return bit_cast<Floats>(bit_cast<Uints>(x) - (bit_cast<Uints>(exponent) << kFractionBits));
}

TENSTILE_INLINE Factored factor_normal(Floats x) {
  const Ints exponent = exponent_of(x);
  return {convert<Floats>(exponent), unscale(x, exponent) - 1.0f};
}

// Replaces a logarithm of x where x is not positive and finite.
TENSTILE_INLINE Floats with_log_limits(Floats x, Floats logarithm) {
  const Floats outside = select(x == 0.0f, splat(-kInfinity), splat(kNan));
  return select(x > 0.0f, select(x == kInfinity, x, logarithm), outside);
}

// The logarithm of zero, infinity or a negative number is put in the exponent, which passes it on.
TENSTILE_INLINE Factored factor(Floats x) {
  // Adding 1 to the exponent field makes infinity and NaN negative, so one comparison finds all odd cases.
  const auto shifted = bit_cast<Ints>(bit_cast<Uints>(x) + (1 << kFractionBits));
  if (!any(shifted < 2 << kFractionBits)) [[likely]] {
    return factor_normal(x);
  }
  const Mask is_denormal = x < kSmallestNormal;
  const auto [exponent, excess] = factor_normal(select(is_denormal, x * 0x1p24f, x));
  return {with_log_limits(x, select(is_denormal, exponent - 24.0f, exponent)), excess};
}

TENSTILE_INLINE Floats log(Floats x) { return factor(x).log(); }
TENSTILE_INLINE Floats log2(Floats x) { return factor(x).log2(); }

// For a positive normal x. Good to 2^-35.
TENSTILE_INLINE Doubles wide_log(Doubles x) {
  const auto offset = bit_cast<uint64_t>(1.0) - bit_cast<uint64_t>(std::numbers::sqrt2 / 2);
  const Ulongs biased = (bit_cast<Ulongs>(x) + offset) >> kDoubleFractionBits;
  const auto fraction =
      bit_cast<Doubles>(bit_cast<Ulongs>(x) - ((biased - kDoubleBias) << kDoubleFractionBits));
  const Doubles exponent =
      bit_cast<Doubles>(biased | bit_cast<uint64_t>(kDoubleRounder)) - (kDoubleRounder + kDoubleBias);
  const Doubles s = (fraction - 1.0) / (fraction + 1.0);
  return multiply_add(exponent, splat(std::numbers::ln2), (s + s) * polynomial(s * s, kAtanh));
}

TENSTILE_INLINE Doubles wide_log1p(Doubles x) { return wide_log(x + 1.0); }

TENSTILE_INLINE Floats log1p(Floats x) {
  return select(abs(x) < 0x1p-24f, x, with_log_limits(x + 1.0f, in_doubles<wide_log1p>(x)));
}

}  // namespace tenstile::cpu::TENSTILE_ISA::math
