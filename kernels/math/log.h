// Logarithms: x is 2^k (1 + f), for a whole k and 1 + f near 1.
#pragma once

#include "math/approximate.h"

#ifdef TRISC_MATH
namespace tenstile::math {

inline constexpr HeldConstants kLogConstants{
    {coefficients::kLn2Parts[1], coefficients::kLog[7], coefficients::kLog[8]}};

constexpr uint32_t kLogStartBits = __builtin_bit_cast(uint32_t, coefficients::kLogStart);

// Moves the binades, so that the exponent is k.
sfpi_inline vFloat shift_binades(vFloat x) {
  return from_bits(bits(x) + high_bits(0x3f800000 - kLogStartBits));
}

sfpi_inline vFloat log_fraction(vFloat shifted) {
  return sub(from_bits(fraction_field(shifted) + high_bits(kLogStartBits)), one());
}

sfpi_inline vFloat log_exponent(vFloat shifted) {
  return add(nonnegative_to_float(exponent_field(shifted)), -static_cast<float>(kExponentBias));
}

// Any logarithm of zero, a negative number, infinity or NaN.
sfpi_inline vFloat with_log_specials(vFloat result, vFloat x) {
  v_if (exponent_field(x) == kSpecialExponent) {
    result = x;
  }
  v_endif;
  v_if (bits(x) < 0) {
    result = not_a_number();
  }
  v_endif;
  v_if (exponent_field(x) == 0) {
    result = from_bits(high_bits(0xff800000));
  }
  v_endif;
  return result;
}

// k ln 2 + ln(1 + f) + correction, summed from the smallest term up.
template <typename Tuned>
sfpi_inline vFloat sum_log(vFloat shifted, vFloat f, vFloat correction) {
  const vFloat k = log_exponent(shifted);
  const vFloat low = mad(k, Tuned::constant(coefficients::kLn2Parts[1]), correction);
  const vFloat curve = mul(either_polynomial<coefficients::kLog, coefficients::kLogShort, Tuned>(f), f);
  return mad(k, coefficients::kLn2Parts[0], add(mad(curve, f, low), f));
}

// @op log.f32 registers=6 instructions=60 holds=kLogConstants kF32=51 kBf16=37
template <typename Tuned = Tuning<>>
sfpi_inline vFloat log(vFloat x) {
  const vFloat shifted = shift_binades(x);
  return with_log_specials(sum_log<Tuned>(shifted, log_fraction(shifted), zero()), x);
}

// @op log2.f32 registers=5 instructions=56 kF32=53 kBf16=35
template <typename Tuned = Tuning<>>
sfpi_inline vFloat log2(vFloat x) {
  const vFloat shifted = shift_binades(x);
  const vFloat f = log_fraction(shifted);
  const vFloat near = mad(either_polynomial<coefficients::kLog2, coefficients::kLog2Short, Tuned>(f), f, f);
  return with_log_specials(add(near, log_exponent(shifted)), x);
}

// ln(u) + lost / u, where u is 1 + x as rounded and `lost` is what the rounding took.
// @op log1p.f32 registers=6 instructions=76
sfpi_inline vFloat log1p(vFloat x) {
  const vFloat u = add(x, one());
  const vFloat lost = sub(x, sub(u, one()));
  const vFloat shifted = shift_binades(u);
  const vFloat scaled = mul(lost, twice_inverse_power(shifted));
  const vFloat f = log_fraction(shifted);
  const vFloat half_inverse = mad(mad(f, 0.5f, -0.5f), f, 0.5f);
  const vFloat correction = mul(scaled, half_inverse);
  return with_log_specials(sum_log<Tuning<>>(shifted, f, correction), u);
}

// @op xlogy.f32 registers=7 instructions=65
sfpi_inline vFloat xlogy(vFloat x, vFloat y) {
  vFloat product = mul(log(y), x);
  v_if (exponent_field(x) == 0) {
    product = zero();
  }
  v_endif;
  return product;
}

}  // namespace tenstile::math
#endif
