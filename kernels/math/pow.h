// x^y as 2^(y log2 |x|). The exponent reaches 128, so the logarithm is carried to 29 bits, in two floats.
#pragma once

#include "math/divide.h"
#include "math/exp.h"
#include "math/log.h"

#ifdef TRISC_MATH
namespace tenstile::math {

// high + low, where `high` is short.
struct Pair {
  vFloat high;
  vFloat low;

  // The compiler would copy an aggregate through memory, where vectors cannot go.
  sfpi_inline Pair(vFloat high_part, vFloat low_part) {
    high = high_part;
    low = low_part;
  }
};

// f / (2 + f).
sfpi_inline Pair log_ratio(vFloat f) {
  const vFloat factor = inverse(add(f, 2.0f));
  const vFloat minus_high = high_half(neg(mul(f, factor)));
  const vFloat low = mul(plus_product(mad(minus_high, 2.0f, f), minus_high, f), factor);
  return {neg(minus_high), low};
}

// For positive normal x.
sfpi_inline Pair extended_log2(vFloat x) {
  const Pair s = log_ratio(log_fraction(shift_binades(x)));
  const vFloat sum = add(s.high, s.low);
  const vFloat square = mul(sum, sum);
  vFloat low = mul(polynomial<coefficients::kPowLog2>(square), square);
  low = add(low, coefficients::kTwoLog2EParts[1]);
  // The sum is taken again, which frees its register meanwhile.
  low = mad(low, add(s.high, s.low), mul(s.low, coefficients::kTwoLog2EParts[0]));
  const vFloat middle = mul(s.high, coefficients::kTwoLog2EParts[0]);
  const vFloat k = log_exponent(shift_binades(x));
  const vFloat high = high_half(add(add(middle, low), k));
  return {high, add(add(sub(k, high), middle), low)};
}

// 2^(y logarithm).
sfpi_inline vFloat exp2_of_product(vFloat y, const Pair& logarithm) {
  const vFloat y_high = high_half(y);
  vFloat low = mul(sub(y, y_high), logarithm.high);
  low = mad(y, logarithm.low, low);
  vFloat high = mul(y_high, logarithm.high);
  v_if (bits(magnitude(high)) >= bits(kExp2Limit)) {
    low = zero();
  }
  v_endif;
  high = clamped(high, kExp2Limit);
  const vFloat rounded = add(add(high, low), kRounder);
  const vFloat r = add(sub(high, add(rounded, -kRounder)), low);
  return scale(polynomial<coefficients::kExp2>(r), bits(rounded));
}

// The units bit of y at the top, then its fraction: 0 if y is even, and only the top bit if it is odd.
sfpi_inline vInt parity_and_fraction(vFloat y) {
  const vInt exponent = sfpi::exexp(y);
  vInt result = shift(significand_field(y), exponent + (31 - kMantissaBits));
  v_if (exponent < 0) {
    result = 1;
  }
  v_endif;
  v_if (exponent >= kMantissaBits + 1) {
    result = 0;
  }
  v_endif;
  return result;
}

// @op pow.f32 registers=7 instructions=203
sfpi_inline vFloat pow(vFloat x, vFloat y) {
  // An infinite exponent acts as any large even one does.
  y = clamped(y, 0x1p40f);
  Pair logarithm = extended_log2(x);
  v_if (exponent_field(x) == 0) {
    logarithm.high = from_bits(high_bits(0xff800000));
  }
  v_endif;
  v_if (exponent_field(x) == kSpecialExponent) {
    logarithm.high = magnitude(x);
  }
  v_endif;
  vFloat result = unless_nan(exp2_of_product(y, logarithm), y);

  const vInt parity = parity_and_fraction(y);
  v_if (bits(x) < 0 && parity == sign_bit()) {
    result = neg(result);
  }
  v_endif;
  v_if (bits(x) < 0 && (parity << 1) != 0 && ((exponent_field(x) + 1) & 0xfe) != 0) {
    result = not_a_number();
  }
  v_endif;
  // ttsim refuses a direct comparison with a constant register on Blackhole.
  v_if (exponent_field(y) == 0 || (bits(x) ^ bits(one())) == 0) {
    result = one();
  }
  v_endif;
  return result;
}

}  // namespace tenstile::math
#endif
