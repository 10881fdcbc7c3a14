#pragma once

#include "cpu/math/exponential.h"

namespace tenstile::cpu::TENSTILE_ISA::math {

// factor / (1 + e^-x)
TENSTILE_INLINE Floats times_sigmoid(Floats factor, Floats x) {
  const auto denominator = [](const Exponential& power) {
    return multiply_add(power.excess, power.scale(), power.scale() + 1.0f);
  };
  const Floats ordinary = factor / denominator(exponential(-x));
  if (!any(abs(x) > kExpIsNormal)) [[likely]] {
    return ordinary;
  }
  // Out here the denominator is 1, or e^-x, which overflows before the result underflows.
  const Exponential power = exponential(larger(splat(-kExpSaturates), x));
  const Floats finite = larger(splat(-kExpSaturates), factor);
  const Floats tail = power.scaled(multiply_add(finite, power.excess, finite));
  return select(abs(x) > kExpIsNormal, select(x > 0.0f, factor, tail), ordinary);
}

TENSTILE_INLINE Floats sigmoid(Floats x) { return times_sigmoid(splat(1.0f), x); }
TENSTILE_INLINE Floats silu(Floats x) { return times_sigmoid(x, x); }

// 1 - erfc a, as -expm1(ln erfc a): one formula that is accurate at both ends.
TENSTILE_INLINE Floats erf(Floats x) {
  const Floats a = smaller(splat(kErfSaturates), abs(x));
  return copy_sign(exponential(multiply_add(-a, polynomial(a, kErf), -a)).minus_one(), x);
}

// e^(-a^2 / 2). Rounding the square would cost up to 64 ULP, so what it loses is put back.
TENSTILE_INLINE Exponential gaussian(Floats a) {
  const Floats half = -0.5f * a;
  const Floats exponent = half * a;
  return exponential(exponent, fma(half, a, -exponent));
}

// max(x, 0) + gelu(-|x|). The second term keeps its relative accuracy all the way down to the denormals.
TENSTILE_INLINE Floats gelu(Floats x) {
  const Floats a = smaller(splat(kGeluUnderflows), abs(x));
  const Floats u = a / (a + kGeluPivot);
  const Floats v = u - kGeluCentre;
  const Floats envelope = multiply_add(u, splat(kGeluAtCentre), u * v * polynomial(v, kGelu));
  const Exponential bell = gaussian(a);
  const Floats shortfall = bell.scaled(multiply_add(envelope, bell.excess, envelope));
  return copy_sign(larger(Floats{}, x) - shortfall, x);
}

}  // namespace tenstile::cpu::TENSTILE_ISA::math
