// erf, and the smooth activations.
#pragma once

#include "math/divide.h"
#include "math/exp.h"

#ifdef TRISC_MATH
namespace tenstile::math {

// @op erf.f32 registers=5 instructions=93
sfpi_inline vFloat erf(vFloat x) {
  const vFloat excess = sub(clamped_magnitude(x, coefficients::kErfSaturates), one());
  vFloat result = copy_sign(sub(one(), bounded_exp2<Tuning<>>(polynomial<coefficients::kErfFar>(excess))), x);
  v_if (sfpi::exexp(x) < 0) {
    result = mul(polynomial<coefficients::kErfNear>(mul(x, x)), x);
  }
  v_endif;
  return result;
}

// a / (1 + b).
template <typename Tuned>
sfpi_inline vFloat over_one_plus(vFloat a, vFloat b) {
  if constexpr (Tuned::kShort) return mul(inverse<2>(add(b, one())), a);
  return over_sum(a, one(), b);
}

// @op sigmoid.f32 registers=5 instructions=77 holds=kExpConstants kF32=63 kBf16=48
template <typename Tuned = Tuning<>>
sfpi_inline vFloat sigmoid(vFloat x) {
  const vFloat decay = bounded_exp<Tuned>(neg(clamped_magnitude(x, kExpLimit)));
  vFloat numerator = decay;
  v_if (bits(x) >= 0) {
    numerator = one();
  }
  v_endif;
  return over_one_plus<Tuned>(numerator, decay);
}

// silu and gelu both fall short of max(x, 0) by an amount that depends only on |x|.
sfpi_inline vFloat relu_minus(vFloat x, vFloat shortfall) {
  vFloat result = neg(shortfall);
  v_if (bits(x) >= 0) {
    result = add(result, x);
  }
  v_endif;
  // It is |x| / 2 for tiny x, where a part of it might have been flushed.
  v_if (sfpi::exexp(x) < -30) {
    result = mul(x, 0.5f);
  }
  v_endif;
  return result;
}

// @op silu.f32 registers=6 instructions=88 holds=kExpConstants kF32=76 kBf16=61
template <typename Tuned = Tuning<>>
sfpi_inline vFloat silu(vFloat x) {
  const vFloat size = clamped_magnitude(x, kExpLimit);
  const ExpReduction reduction = reduce_for_exp<Tuned>(neg(size));
  const vFloat growth = small_expm1<Tuned>(plus_low_part<Tuned>(reduction.high, reduction));
  const PowerOfTwo power(reduction.k);
  // Scaled last, as |x| e^-|x| is still a normal number where e^-|x| no longer is.
  const vFloat numerator = mul(mul(mad(growth, size, size), power.first), power.second);
  const vFloat decay = mul(mad(growth, power.first, power.first), power.second);
  return relu_minus(x, over_one_plus<Tuned>(numerator, decay));
}

// -gelu(-size), which is e^(-size^2 / 2) times a slowly changing factor.
template <typename Tuned>
sfpi_inline vFloat gelu_shortfall(vFloat size) {
  const vFloat u = over_sum(size, coefficients::kGeluPivot, size);
  const vFloat factor = mad(polynomial<coefficients::kGelu>(add(u, -0.5f)), u, mul(u, 0.5f));
  // The exponent nears -100, so its rounding would cost 6 bits: its leading part is kept exact.
  const vFloat high = high_half(size);
  const vFloat low = mul(mul(sub(high, size), add(high, size)), 0.5f);
  const ExpReduction reduction = reduce_for_exp<Tuned>(mul(mul(high, -0.5f), high));
  const vFloat r = add(plus_low_part<Tuned>(low, reduction), reduction.high);
  return scale(mad(small_expm1<Tuned>(r), factor, factor), reduction.k);
}

inline constexpr HeldConstants kShortGeluConstants{
    {coefficients::kGeluShort[5], coefficients::kGeluShort[6], coefficients::kGeluShort[7]}};

// One polynomial gives the logarithm of the normal tail. A negative NaN passes through sfpi::abs and
// `smaller`.
template <typename Tuned>
sfpi_inline vFloat short_gelu(vFloat x) {
  const vFloat size = smaller(sfpi::abs(x), coefficients::kGeluShortUnderflows);
  const vFloat tail = rough_exp2(polynomial<coefficients::kGeluShort, Tuned>(size));
  const vFloat correction = polynomial<coefficients::kGeluCorrection>(sfpi::setexp(tail, kExponentBias));
  const vFloat power = whole_power(tail);
  const vFloat scaled = mul(power, size);
  const vFloat head = mad(power, correction, one());
  vFloat result = mul(scaled, correction);
  v_if (bits(x) >= 0) {
    result = mul(x, head);
  }
  v_endif;
  return result;
}

// @op gelu.f32 registers=7 instructions=133 holds=kExpConstants kF32=120 kBf16=33 short=kShortGeluConstants
template <typename Tuned = Tuning<>>
sfpi_inline vFloat gelu(vFloat x) {
  if constexpr (Tuned::kShort) return short_gelu<Tuned>(x);
  return relu_minus(x, gelu_shortfall<Tuned>(clamped_magnitude(x, coefficients::kGeluUnderflows)));
}

}  // namespace tenstile::math
#endif
