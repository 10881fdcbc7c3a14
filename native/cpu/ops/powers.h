// Whole powers, by repeated squaring.
#pragma once

#if defined(TENSTILE_ISA)
#include "cpu/interpreter/vector_loop.h"
#include "cpu/ops/arithmetic.h"

namespace tenstile::cpu::TENSTILE_ISA::ops {

TENSTILE_INLINE Floats powi(Floats x, Ints exponent) {
  Floats power = splat(1.0f);
  Floats square = select(exponent < 0, 1.0f / x, x);
  for (Uints bits = magnitude_of(exponent); any(bits != 0); bits >>= 1, square *= square) {
    power = select((bits & 1) != 0, power * square, power);
  }
  return power;
}

constexpr auto powers() {
  return std::array{
      lanewise("powi_i32", [](Floats x, Ints exponent) { return powi(x, exponent); }),
  };
}

inline constexpr std::array kPowers{
    group<powers>("f32"),
};

}  // namespace tenstile::cpu::TENSTILE_ISA::ops
#else
#include "cpu/interpreter/scalar_loop.h"
#include "cpu/ops/arithmetic.h"

namespace tenstile::cpu::scalar::ops {

template <typename T>
T multiply(T a, T b) {
  if constexpr (std::is_floating_point_v<T>)
    return a * b;
  else
    return T(scalar::mul(a, b));
}

template <typename T>
T reciprocal(T x) {
  if constexpr (std::is_floating_point_v<T>)
    return 1 / x;
  else
    return T(scalar::reciprocal(x));
}

// The first factor is taken as it is: multiplying a complex infinity by one would give NaN.
template <typename T>
T repeated_squaring(T square, uint64_t bits) {
  if (bits == 0) return T(1);
  for (; bits % 2 == 0; bits /= 2) square = multiply(square, square);
  T power = square;
  while ((bits /= 2) != 0) {
    square = multiply(square, square);
    if (bits % 2 == 1) power = multiply(power, square);
  }
  return power;
}

template <typename T>
constexpr auto powers() {
  return std::array{
      pointwise("powi_u64", [](T x, uint64_t n) { return repeated_squaring(x, n); }),
      pointwise("powi_i64",
                [](T x, int64_t n) {
                  return n < 0 ? repeated_squaring(reciprocal(x), wrapping_negate(n))
                               : repeated_squaring(x, n);
                }),
  };
}

inline constexpr std::array kPowers{
    group<powers<float>>("f32"),
    group<powers<double>>("f64"),
    group<powers<Complex64>>("c64"),
    group<powers<Complex>>("c128"),
};

}  // namespace tenstile::cpu::scalar::ops
#endif
