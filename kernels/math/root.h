// Square roots.
#pragma once

#include "math/approximate.h"

#ifdef TRISC_MATH
namespace tenstile::math {

// 1 / sqrt(x) by Newton's method, for positive normal x. Two steps give 17 bits. Zero gives a finite number.
template <int kSteps>
sfpi_inline vFloat inverse_root(vFloat x) {
  vFloat guess = from_bits(high_bits(0x5f370000) - shift_right(bits(x), 1));
#pragma GCC unroll 3
  for (int step = 0; step < kSteps; step++) {
    const vFloat error = mad(mul(x, guess), neg(guess), one());
    guess = mad(mul(error, 0.5f), guess, guess);
  }
  return guess;
}

// For +0, NaN, and x from 2^-100 to 2^126. Within 0.501 ULP.
sfpi_inline vFloat moderate_root(vFloat x) {
  const vFloat factor = inverse_root<2>(x);
  const vFloat root = mul(x, factor);
  const vFloat high = high_half(root);
  const vFloat partial = mad(neg(high), high, x);
  const vFloat residual = mad(sub(high, root), add(high, root), partial);
  return mad(mul(residual, 0.5f), factor, root);
}

sfpi_inline vFloat nan_if_negative(vFloat value, vFloat x) {
  v_if (bits(x) < 0 && exponent_field(x) != 0) {
    value = not_a_number();
  }
  v_endif;
  return value;
}

// @op sqrt.f32 registers=7 instructions=55
sfpi_inline vFloat sqrt(vFloat x) {
  // x is a number from 1 to 4, times an even power of two.
  const vInt both_fields = exponent_field(x) + kExponentBias;
  const vFloat root = moderate_root(sfpi::setexp(x, (both_fields & 1) + kExponentBias));
  vFloat result = mul(root, from_bits(shift_right(both_fields, 1) << kMantissaBits));
  v_if (((exponent_field(x) + 1) & 0xfe) == 0) {
    result = mul(x, one());
  }
  v_endif;
  return nan_if_negative(result, x);
}

// @op rsqrt.f32 registers=4 instructions=43
sfpi_inline vFloat rsqrt(vFloat x) {
  vFloat result = inverse_root<3>(x);
  v_if (exponent_field(x) == 0) {
    result = copy_sign(infinity(), x);
  }
  v_endif;
  v_if (bits(x) == bits(infinity())) {
    result = zero();
  }
  v_endif;
  return nan_if_negative(result, x);
}

// @op hypot.f32 registers=7 instructions=62
sfpi_inline vFloat hypot(vFloat a, vFloat b) {
  vFloat small = magnitude(a);
  vFloat large = magnitude(b);
  sort(small, large);
  // An infinity wins even over NaN, which sorts above it.
  v_if (bits(small) == bits(infinity())) {
    large = small;
  }
  v_endif;
  const vFloat down = twice_inverse_power(large);
  const vFloat x = mul(large, down);
  const vFloat y = mul(small, down);
  const vFloat y_squared = mul(y, y);
  const vFloat sum = mad(x, x, y_squared);
  const vFloat factor = inverse_root<2>(sum);
  const vFloat root = mul(sum, factor);
  // This residual bypasses the rounding of the sum.
  const vFloat residual = mad(sub(x, root), add(x, root), y_squared);
  vFloat result = mul(mad(mul(residual, 0.5f), factor, root), 0.5f);
  result = mul(result, from_bits(bits(large) & bits(infinity())));
  v_if (exponent_field(large) == 0) {
    result = zero();
  }
  v_endif;
  v_if (bits(large) == bits(infinity())) {
    result = infinity();
  }
  v_endif;
  return result;
}

}  // namespace tenstile::math
#endif
