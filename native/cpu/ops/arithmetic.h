// Sums, products, quotients, signs and rounding.
#pragma once

#if defined(TENSTILE_ISA)
#include "cpu/interpreter/vector_loop.h"

namespace tenstile::cpu::TENSTILE_ISA::ops {

template <typename V, int Lanes = kLanes>
constexpr auto arithmetic() {
  return std::array{
      lanewise<Lanes>("add", [](V a, V b) { return a + b; }),
      lanewise<Lanes>("sub", [](V a, V b) { return a - b; }),
      lanewise<Lanes>("mul", [](V a, V b) { return a * b; }),
      lanewise<Lanes>("neg", [](V x) { return -x; }),
      // Rounds twice, as the two would apart. It saves a trip through the cache.
      lanewise<Lanes>("mulAdd", [](V a, V b, V c) { return a * b + c; }),
  };
}

TENSTILE_INLINE Uints magnitude_of(Ints x) { return select(x < 0, -bit_cast<Uints>(x), bit_cast<Uints>(x)); }

constexpr auto f32_arithmetic() {
  return std::array{
      lanewise("div", [](Floats a, Floats b) { return a / b; }),
      lanewise("reciprocal", [](Floats x) { return 1.0f / x; }),
      lanewise("abs", [](Floats x) { return abs(x); }),
      lanewise("ceil", [](Floats x) { return ceil(x); }),
      lanewise("floor", [](Floats x) { return floor(x); }),
      lanewise("round", [](Floats x) { return round(x); }),
  };
}

constexpr auto f64_arithmetic() {
  return std::array{
      lanewise<kLanes / 2>("div", [](Doubles a, Doubles b) { return a / b; }),
      lanewise<kLanes / 2>("reciprocal", [](Doubles x) { return 1.0 / x; }),
  };
}

constexpr auto i32_arithmetic() {
  return std::array{
      lanewise("abs", [](Ints x) { return magnitude_of(x); }),
  };
}

// Signed integers wrap by being computed as unsigned.
inline constexpr std::array kArithmetic{
    group<arithmetic<Floats>>("f32"),
    group<f32_arithmetic>("f32"),
    group<arithmetic<Doubles, kLanes / 2>>("f64"),
    group<f64_arithmetic>("f64"),
    group<arithmetic<Uints>>("i32"),
    group<i32_arithmetic>("i32"),
    group<arithmetic<Uints>>("u32"),
};

}  // namespace tenstile::cpu::TENSTILE_ISA::ops
#else
#include "cpu/interpreter/scalar_loop.h"
#include "cpu/math/scalar.h"

namespace tenstile::cpu::scalar::ops {

template <typename T>
T wrapping_negate(T x) {
  return static_cast<T>(-static_cast<std::make_unsigned_t<T>>(x));
}

template <typename T>
struct Division {
  T quotient, remainder;
};

// As in NumPy: the quotient rounds down, the remainder has the divisor's sign, and dividing by zero gives 0.
template <typename T>
Division<T> divide(T a, T b) {
  if (b == 0) return {0, 0};
  if constexpr (std::is_signed_v<T>) {
    if (b == -1) return {wrapping_negate(a), 0};
    if (a % b != 0 && (a < 0) != (b < 0)) return {a / b - 1, a % b + b};
  }
  return {a / b, a % b};
}

template <typename T>
constexpr auto division() {
  return std::array{
      pointwise("floorDivide", [](T a, T b) { return divide(a, b).quotient; }),
      pointwise("remainder", [](T a, T b) { return divide(a, b).remainder; }),
  };
}

constexpr auto long_arithmetic() {
  return std::array{
      pointwise("add", [](uint64_t a, uint64_t b) { return a + b; }),
      pointwise("sub", [](uint64_t a, uint64_t b) { return a - b; }),
      pointwise("mul", [](uint64_t a, uint64_t b) { return a * b; }),
      pointwise("neg", [](uint64_t x) { return -x; }),
  };
}

constexpr auto i64_arithmetic() {
  return std::array{
      pointwise("abs", [](int64_t x) { return x < 0 ? wrapping_negate(x) : x; }),
  };
}

constexpr auto f64_arithmetic() {
  return std::array{
      pointwise("abs", [](double x) { return std::abs(x); }),
      pointwise("ceil", [](double x) { return std::ceil(x); }),
      pointwise("floor", [](double x) { return std::floor(x); }),
      pointwise("round", [](double x) { return std::nearbyint(x); }),
  };
}

template <typename Real, typename T = std::complex<Real>>
constexpr auto complex_arithmetic() {
  return std::array{
      pointwise("add", [](T a, T b) { return a + b; }),
      pointwise("sub", [](T a, T b) { return a - b; }),
      pointwise("neg", [](T z) { return -z; }),
      pointwise("mul", [](T a, T b) { return T(scalar::mul(a, b)); }),
      pointwise("div", [](T a, T b) { return T(scalar::div(a, b)); }),
      pointwise("reciprocal", [](T z) { return T(scalar::reciprocal(z)); }),
      pointwise("abs", [](T z) { return static_cast<Real>(scalar::abs(Complex(z))); }),
      pointwise("conj", [](T z) { return std::conj(z); }),
  };
}

inline constexpr std::array kArithmetic{
    group<division<int32_t>>("i32"),
    group<division<uint32_t>>("u32"),
    group<division<int64_t>>("i64"),
    group<long_arithmetic>("i64"),
    group<i64_arithmetic>("i64"),
    group<division<uint64_t>>("u64"),
    group<long_arithmetic>("u64"),
    group<f64_arithmetic>("f64"),
    group<complex_arithmetic<float>>("c64"),
    group<complex_arithmetic<double>>("c128"),
};

}  // namespace tenstile::cpu::scalar::ops
#endif
