// Division, which the vector unit lacks.
#pragma once

#include "math/approximate.h"
#include "math/compare.h"

#ifdef TRISC_MATH
namespace tenstile::math {

// 1 / x by Newton's method, for normal |x| up to 2^125. The first guess is good to 4 bits, and each step
// doubles that.
template <int kSteps = 3>
sfpi_inline vFloat inverse(vFloat x) {
  vFloat guess = from_bits(high_bits(0x7ef30000) - bits(x));
  const vFloat negated = neg(x);
#pragma GCC unroll 3
  for (int step = 0; step < kSteps; step++) guess = mad(mad(negated, guess, one()), guess, guess);
  return guess;
}

// a / (b + c), without rounding the sum, for positive b and c whose sum `inverse` takes. Within 0.8 ULP.
sfpi_inline vFloat over_sum(vFloat a, vFloat b, vFloat c) {
  const vFloat factor = inverse(add(b, c));
  const vFloat negated = mul(neg(a), factor);
  return mad(mad(negated, c, mad(negated, b, a)), factor, neg(negated));
}

// a + q b for a short q, with no rounding that matters. It gives a residual when q is a negated quotient.
sfpi_inline vFloat plus_product(vFloat a, vFloat q, vFloat b) {
  const vFloat high = high_half(b);
  const vFloat partial = mad(q, high, a);
  return mad(q, sub(b, high), partial);
}

// Correctly rounded: `powi` raises it to high powers, which would magnify a wrong last bit.
// @op reciprocal.f32 registers=6 instructions=50
sfpi_inline vFloat reciprocal(vFloat x) {
  const vFloat significand = sfpi::setexp(x, kExponentBias + 1);
  const vFloat guess = inverse(significand);
  const vFloat minus_high = high_half(neg(guess));
  const vFloat partial = plus_product(one(), minus_high, significand);
  const vFloat error = plus_product(partial, neg(add(guess, minus_high)), significand);
  // A mantissa of all ones is the one case that this step leaves in a tie, which would go the wrong way.
  const vFloat refined = mad(error, guess, guess);
  const vInt all_ones = shift_right(fraction_field(x) + 1, kMantissaBits);
  return unless_nan(mul(from_bits(bits(refined) | all_ones), twice_inverse_power(x)), x);
}

// Within 0.501 ULP, so exact where the quotient is a float.
// @op div.f32 registers=7 instructions=66
sfpi_inline vFloat div(vFloat a, vFloat b) {
  const vFloat divisor = sfpi::setexp(b, kExponentBias);
  const vFloat factor = inverse(divisor);
  const vFloat dividend = sfpi::setexp(a, kExponentBias);
  const vFloat minus_high = high_half(neg(mul(dividend, factor)));
  const vFloat residual = plus_product(dividend, minus_high, divisor);
  vFloat quotient = mad(residual, factor, neg(minus_high));
  quotient = scale(quotient, exponent_field(a) - exponent_field(b));
  // With a zero, an infinity or NaN on either side, multiplying gives the right one of the three.
  v_if (((exponent_field(a) + 1) & 0xfe) == 0 || ((exponent_field(b) + 1) & 0xfe) == 0) {
    quotient = mul(a, copy_sign(twice_inverse_power(b), b));
  }
  v_endif;
  return unless_nan(quotient, b);
}

// Repeated squaring. The exponent is a u32.
sfpi_inline vFloat powi_unsigned(vFloat base, vInt exponent) {
  vFloat power = 1.0f;
#pragma GCC unroll 0
  for (int bit = 0; bit < 32; bit++) {
    v_if ((exponent << 31) != 0) {
      power = mul(power, base);
    }
    v_endif;
    base = mul(base, base);
    exponent = shift_right(exponent, 1);
  }
  return power;
}

sfpi_inline vFloat powi(vFloat base, vInt exponent) {
  v_if (exponent < 0) {
    base = reciprocal(base);
  }
  v_endif;
  return powi_unsigned(base, sfpi::abs(exponent));
}

}  // namespace tenstile::math
#endif
