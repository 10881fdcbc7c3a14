#pragma once

#include "cpu/math/exponential.h"
#include "cpu/math/logarithm.h"

namespace tenstile::cpu::TENSTILE_ISA::math {

// An odd function with a slope of 1 at 0, given its value at |x|. Close to 0, where formulas cancel, it is x.
TENSTILE_INLINE Floats extend_oddly(Floats x, Floats at_size) {
  return select(abs(x) < 0x1p-12f, x, copy_sign(at_size, x));
}

template <int Sign>
TENSTILE_INLINE Doubles half_sum_of_exps(Doubles x) {
  const Doubles power = wide_exp(x);
  return multiply_add(power, splat(0.5), 0.5 * Sign / power);
}

TENSTILE_INLINE Floats sinh(Floats x) {
  return extend_oddly(x, in_doubles<half_sum_of_exps<-1>>(smaller(splat(kExpSaturates), abs(x))));
}

TENSTILE_INLINE Floats cosh(Floats x) {
  return in_doubles<half_sum_of_exps<1>>(smaller(splat(kExpSaturates), abs(x)));
}

TENSTILE_INLINE Floats tanh(Floats x) {
  constexpr float kSaturates = 10;
  const Floats size = smaller(splat(kSaturates), abs(x));
  const Floats grown = exponential(size + size).minus_one();
  return copy_sign(grown / (grown + 2.0f), x);
}

// ln(x + sqrt(x^2 + Sign))
template <int Sign>
TENSTILE_INLINE Doubles hyperbolic_area(Doubles x) {
  return wide_log(x + sqrt(multiply_add(x, x, splat(double{Sign}))));
}

TENSTILE_INLINE Floats asinh(Floats x) {
  return select(abs(x) < kInfinity, extend_oddly(x, in_doubles<hyperbolic_area<1>>(abs(x))), x);
}

TENSTILE_INLINE Floats acosh(Floats x) {
  return select(x >= 1.0f, select(x == kInfinity, x, in_doubles<hyperbolic_area<-1>>(x)), splat(kNan));
}

TENSTILE_INLINE Doubles wide_atanh(Doubles x) { return 0.5 * wide_log((1.0 + x) / (1.0 - x)); }

TENSTILE_INLINE Floats atanh(Floats x) {
  const Floats size = abs(x);
  const Floats outside = select(size == 1.0f, splat(kInfinity), splat(kNan));
  return extend_oddly(x, select(size < 1.0f, in_doubles<wide_atanh>(size), outside));
}

}  // namespace tenstile::cpu::TENSTILE_ISA::math
