// What the approximations share: constants, polynomials and scaling by powers of two.
#pragma once

#include "math/coefficients.h"
#include "math/vector.h"

#ifdef TRISC_MATH
namespace tenstile::math {

// Constants that stay in the three programmable registers for a whole sweep.
struct HeldConstants {
  float values[3];
};

inline constexpr HeldConstants kNothingHeld{};

sfpi_inline void hold(const HeldConstants& held) {
  sfpi::vConstFloatPrgm0 = held.values[0];
  sfpi::vConstFloatPrgm1 = held.values[1];
  sfpi::vConstFloatPrgm2 = held.values[2];
}

enum Result { kF32, kBf16 };

// What a caller knows that saves instructions: what the result is rounded to, and what it has passed to
// `hold`.
template <Result kResult = kF32, const HeldConstants& kHeld = kNothingHeld>
struct Tuning {
  static constexpr bool kShort = kResult == kBf16;

  static sfpi_inline vFloat constant(float value) {
    if (value == 0.0f) return zero();
    if (value == 1.0f) return one();
    if (value == kHeld.values[0]) return sfpi::vConstFloatPrgm0;
    if (value == kHeld.values[1]) return sfpi::vConstFloatPrgm1;
    if (value == kHeld.values[2]) return sfpi::vConstFloatPrgm2;
    return value;
  }
};

// Horner's rule.
template <const auto& kCoefficients, typename Tuned = Tuning<>, unsigned kPower = 0>
sfpi_inline vFloat polynomial(vFloat x) {
  if constexpr (kPower + 1 == sizeof(kCoefficients) / sizeof(float)) {
    return Tuned::constant(kCoefficients[kPower]);
  } else {
    const vFloat higher = polynomial<kCoefficients, Tuned, kPower + 1>(x);
    return mad(higher, x, Tuned::constant(kCoefficients[kPower]));
  }
}

// The shorter polynomial, if the result allows.
template <const auto& kFull, const auto& kShort, typename Tuned>
sfpi_inline vFloat either_polynomial(vFloat x) {
  if constexpr (Tuned::kShort) {
    return polynomial<kShort, Tuned>(x);
  } else {
    return polynomial<kFull, Tuned>(x);
  }
}

// x + x^3 p(x^2).
template <const auto& kCoefficients, typename Tuned = Tuning<>>
sfpi_inline vFloat odd_series(vFloat x) {
  const vFloat square = mul(x, x);
  return mad(mul(polynomial<kCoefficients, Tuned>(square), square), x, x);
}

// Adding this rounds a number below 2^22 to an integer, and leaves that in the low bits.
constexpr float kRounder = 0x1.8p23f;

// The leading 12 bits. The product of two such halves is exact. With the mask first, the result takes its
// register.
sfpi_inline vFloat high_half(vFloat x) { return from_bits(vInt(-0x1000) & bits(x)); }

// min(|x|, limit), but NaN stays.
sfpi_inline vFloat clamped_magnitude(vFloat x, float limit) {
  vFloat size = magnitude(x);
  v_if (bits(size) >= bits(limit) && bits(infinity()) >= bits(size)) {
    size = limit;
  }
  v_endif;
  return size;
}

sfpi_inline vFloat clamped(vFloat x, float limit) { return copy_sign(clamped_magnitude(x, limit), x); }

// 2^(1 - e) for a number whose exponent is e. Zero gives infinity, and infinity and NaN give zero.
sfpi_inline vFloat twice_inverse_power(vFloat x) { return from_bits(~bits(x) & bits(infinity())); }

// 2^k as two factors, so that multiplying by them overflows and underflows only where the result does.
struct PowerOfTwo {
  vFloat first;
  vFloat second;

  // Only the low 9 bits of k count. It must lie from -252 to 254.
  sfpi_inline explicit PowerOfTwo(vInt k) {
    const vInt both_fields = k + 2 * kExponentBias;
    const vInt first_bits = shift_right(both_fields, 1) << kMantissaBits;
    first = from_bits(first_bits);
    second = from_bits((both_fields << kMantissaBits) - first_bits);
  }
};

sfpi_inline vFloat scale(vFloat x, vInt k) {
  const PowerOfTwo power(k);
  return mul(mul(x, power.first), power.second);
}

}  // namespace tenstile::math
#endif
