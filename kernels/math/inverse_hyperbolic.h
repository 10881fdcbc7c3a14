// asinh, acosh and atanh, each by way of log1p.
#pragma once

#include "math/divide.h"
#include "math/log.h"
#include "math/root.h"

#ifdef TRISC_MATH
namespace tenstile::math {

// From 2^30 up, asinh and acosh are both ln(2 x), and squaring might overflow.
sfpi_inline vFloat log1p_or_log_of_twice(vFloat argument, vFloat x) {
  v_if (sfpi::exexp(x) >= 30) {
    argument = magnitude(x);
  }
  v_endif;
  vFloat result = log1p(argument);
  v_if (sfpi::exexp(x) >= 30) {
    result = add(result, coefficients::kLn2);
  }
  v_endif;
  return result;
}

// @op asinh.f32 registers=7 instructions=148
sfpi_inline vFloat asinh(vFloat x) {
  const vFloat root = moderate_root(mad(x, x, one()));
  const vFloat argument = add(over_sum(mul(x, x), root, one()), magnitude(x));
  return copy_sign(log1p_or_log_of_twice(argument, x), x);
}

// @op acosh.f32 registers=7 instructions=133
sfpi_inline vFloat acosh(vFloat x) {
  const vFloat excess = sub(x, one());
  const vFloat argument = add(moderate_root(mad(excess, excess, add(excess, excess))), excess);
  return nan_if_negative(log1p_or_log_of_twice(argument, x), sub(x, one()));
}

// @op atanh.f32 registers=7 instructions=111
sfpi_inline vFloat atanh(vFloat x) {
  const vFloat size = magnitude(x);
  vFloat result = mul(log1p(mul(inverse(sub(one(), size)), add(size, size))), 0.5f);
  v_if (sfpi::exexp(x) >= 0) {
    result = where(bits(magnitude(x)) ^ bits(one()), not_a_number(), infinity());
  }
  v_endif;
  return copy_sign(result, x);
}

}  // namespace tenstile::math
#endif
