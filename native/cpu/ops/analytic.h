// Roots, exponentials, logarithms, trigonometry and activations. cpu/math/ has their formulas.
#pragma once

#if defined(TENSTILE_ISA)
#include "cpu/interpreter/vector_loop.h"
#include "cpu/math/f32.h"

namespace tenstile::cpu::TENSTILE_ISA::ops {

#define UNARY(name) slow(#name, [](Floats x) { return math::name(x); })
#define BINARY(name) slow(#name, [](Floats a, Floats b) { return math::name(a, b); })

constexpr auto analytic() {
  return std::array{
      lanewise("sqrt", [](Floats x) { return sqrt(x); }),
      UNARY(rsqrt),
      UNARY(exp),
      UNARY(exp2),
      UNARY(expm1),
      UNARY(log),
      UNARY(log2),
      UNARY(log1p),
      UNARY(sin),
      UNARY(cos),
      UNARY(tan),
      UNARY(asin),
      UNARY(acos),
      UNARY(atan),
      UNARY(sinh),
      UNARY(cosh),
      UNARY(tanh),
      UNARY(asinh),
      UNARY(acosh),
      UNARY(atanh),
      UNARY(erf),
      UNARY(sigmoid),
      UNARY(silu),
      UNARY(gelu),
      BINARY(pow),
      BINARY(xlogy),
      BINARY(atan2),
      BINARY(hypot),
  };
}

#undef UNARY
#undef BINARY

inline constexpr std::array kAnalytic{
    group<analytic>("f32"),
};

}  // namespace tenstile::cpu::TENSTILE_ISA::ops
#else
#include "cpu/interpreter/scalar_loop.h"
#include "cpu/math/scalar.h"

namespace tenstile::cpu::scalar::ops {

#define UNARY(name) pointwise(#name, [](T x) { return T(scalar::name(Wide(x))); })
#define BINARY(name) pointwise(#name, [](T a, T b) { return T(scalar::name(Wide(a), Wide(b))); })

template <typename T, typename Wide>
constexpr auto analytic() {
  return std::array{
      UNARY(sqrt),  UNARY(rsqrt), UNARY(exp),  UNARY(exp2),   UNARY(expm1), UNARY(log),
      UNARY(log2),  UNARY(log1p), UNARY(sin),  UNARY(cos),    UNARY(tan),   UNARY(asin),
      UNARY(acos),  UNARY(atan),  UNARY(sinh), UNARY(cosh),   UNARY(tanh),  UNARY(asinh),
      UNARY(acosh), UNARY(atanh), BINARY(pow), BINARY(xlogy),
  };
}

template <typename T, typename Wide>
constexpr auto real_analytic() {
  return std::array{
      UNARY(erf), UNARY(sigmoid), UNARY(silu), UNARY(gelu), BINARY(atan2), BINARY(hypot),
  };
}

#undef UNARY
#undef BINARY

inline constexpr std::array kAnalytic{
    group<analytic<double, double>>("f64"),
    group<real_analytic<double, double>>("f64"),
    group<analytic<Complex64, Complex>>("c64"),
    group<analytic<Complex, Complex>>("c128"),
};

}  // namespace tenstile::cpu::scalar::ops
#endif
