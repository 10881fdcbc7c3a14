// sinh, cosh and tanh.
#pragma once

#include "math/divide.h"
#include "math/exp.h"

#ifdef TRISC_MATH
namespace tenstile::math {

// (e^size + kSign e^-size) / 2. Halving first keeps the last binade from overflowing.
template <int kSign>
sfpi_inline vFloat half_exponentials(vFloat size) {
  const vFloat half = bounded_exp<Tuning<>, -1>(size);
  return mad(inverse(smaller(magnitude(half), 0x1p60f)), kSign * 0.25f, half);
}

// @op cosh.f32 registers=4 instructions=70
sfpi_inline vFloat cosh(vFloat x) { return half_exponentials<1>(clamped_magnitude(x, kExpLimit)); }

// @op sinh.f32 registers=5 instructions=93
sfpi_inline vFloat sinh(vFloat x) {
  vFloat result = copy_sign(half_exponentials<-1>(clamped_magnitude(x, kExpLimit)), x);
  v_if (sfpi::exexp(x) < 1) {
    result = odd_series<coefficients::kSinh>(x);
  }
  v_endif;
  return result;
}

// 1 - 2 / (e^2x + 1), but for small x, where that would cancel.
// @op tanh.f32 registers=5 instructions=92 holds=kExpConstants kF32=79 kBf16=60
template <typename Tuned = Tuning<>>
sfpi_inline vFloat tanh(vFloat x) {
  const vFloat size = clamped_magnitude(x, 16.0f);
  const vFloat divisor = add(bounded_exp<Tuned>(add(size, size)), one());
  vFloat result = copy_sign(mad(inverse<Tuned::kShort ? 2 : 3>(divisor), -2.0f, one()), x);
  v_if (bits(magnitude(x)) < bits(coefficients::kTanhSeriesEnd)) {
    result = Tuned::kShort ? odd_series<coefficients::kTanhShort>(x) : odd_series<coefficients::kTanh>(x);
  }
  v_endif;
  return result;
}

}  // namespace tenstile::math
#endif
