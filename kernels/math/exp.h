// Exponentials: e^x is 2^k e^r, for a whole k and a small r.
#pragma once

#include "math/approximate.h"

#ifdef TRISC_MATH
namespace tenstile::math {

inline constexpr HeldConstants kExpConstants{
    {coefficients::kLog2E, -coefficients::kLn2Parts[1], coefficients::kExp[4]}};

// Past these, everything has overflowed or underflowed, and k is still in the range of `scale`.
constexpr float kExpLimit = 128.0f;
constexpr float kExp2Limit = 192.0f;

// x = k ln 2 + high + low.
struct ExpReduction {
  vInt k;  // In its low bits.
  vFloat high;
  vFloat whole;  // k as a float.

  sfpi_inline ExpReduction(vFloat x, vFloat log2_e) {
    const vFloat rounded = mad(x, log2_e, kRounder);
    k = bits(rounded);
    whole = add(rounded, -kRounder);
    high = mad(whole, -coefficients::kLn2Parts[0], x);
  }
};

template <typename Tuned>
sfpi_inline ExpReduction reduce_for_exp(vFloat x) {
  return {x, Tuned::constant(coefficients::kLog2E)};
}

// Adds the part of r that `high` leaves out.
template <typename Tuned>
sfpi_inline vFloat plus_low_part(vFloat value, const ExpReduction& reduction) {
  return mad(reduction.whole, Tuned::constant(-coefficients::kLn2Parts[1]), value);
}

// (e^r - 1) / r for |r| <= ln(2) / 2.
template <typename Tuned>
sfpi_inline vFloat exp_slope(vFloat r) {
  return mad(either_polynomial<coefficients::kExp, coefficients::kExpShort, Tuned>(r), r, one());
}

// e^r - 1 for the same r.
template <typename Tuned>
sfpi_inline vFloat small_expm1(vFloat r) {
  return mad(mul(either_polynomial<coefficients::kExp, coefficients::kExpShort, Tuned>(r), r), r, r);
}

// e^x 2^kDoublings, for |x| <= kExpLimit.
template <typename Tuned, int kDoublings = 0>
sfpi_inline vFloat bounded_exp(vFloat x) {
  const ExpReduction reduction = reduce_for_exp<Tuned>(x);
  const vFloat r = plus_low_part<Tuned>(reduction.high, reduction);
  const vFloat power = mad(exp_slope<Tuned>(r), r, one());
  if constexpr (kDoublings != 0) return scale(power, reduction.k + kDoublings);
  return scale(power, reduction.k);
}

// @op exp.f32 registers=4 instructions=49 holds=kExpConstants kF32=44 kBf16=36
template <typename Tuned = Tuning<>>
sfpi_inline vFloat exp(vFloat x) {
  return bounded_exp<Tuned>(clamped(x, kExpLimit));
}

// For |x| <= kExp2Limit.
template <typename Tuned>
sfpi_inline vFloat bounded_exp2(vFloat x) {
  const vFloat rounded = add(x, kRounder);
  const vFloat r = sub(x, add(rounded, -kRounder));
  return scale(either_polynomial<coefficients::kExp2, coefficients::kExp2Short, Tuned>(r), bits(rounded));
}

// @op exp2.f32 registers=4 instructions=45 kF32=45 kBf16=35
template <typename Tuned = Tuning<>>
sfpi_inline vFloat exp2(vFloat x) {
  return bounded_exp2<Tuned>(clamped(x, kExp2Limit));
}

// Adding this to a number from -127 to 128 leaves it in fixed point, with an exponent's bias.
constexpr float kFixedPoint = 512.0f + kExponentBias;

// 2^k (1 + f), given kFixedPoint + k + f. At k = -127 it is a denormal, which counts as zero.
sfpi_inline vFloat rough_exp2(vFloat fixed) { return from_bits(bits(fixed) << 9); }

// The 2^k of that.
sfpi_inline vFloat whole_power(vFloat x) { return sfpi::setman(x, 0); }

// With 2^k = p q, this is p (q - 1/p + q (e^r - 1)). The largest terms are summed first, where they cancel
// exactly.
// @op expm1.f32 registers=6 instructions=60
sfpi_inline vFloat expm1(vFloat x) {
  const ExpReduction reduction = reduce_for_exp<Tuning<>>(clamped(x, kExpLimit));
  const vFloat low = plus_low_part<Tuning<>>(zero(), reduction);
  const vFloat r = add(reduction.high, low);
  const vFloat tail = mad(mul(polynomial<coefficients::kExpm1>(r), r), r, low);
  const PowerOfTwo power(reduction.k);
  const vFloat head = sub(power.second, from_bits(high_bits(0x7f000000) - bits(power.first)));
  return mul(mad(tail, power.second, mad(reduction.high, power.second, head)), power.first);
}

}  // namespace tenstile::math
#endif
