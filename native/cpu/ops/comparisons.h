// Comparisons, logic, and the ops that choose by one.
#pragma once

#if defined(TENSTILE_ISA)
#include "cpu/interpreter/vector_loop.h"

namespace tenstile::cpu::TENSTILE_ISA::ops {

template <typename V>
constexpr auto comparisons() {
  return std::array{
      lanewise("equal", [](V a, V b) { return a == b; }),
      lanewise("notEqual", [](V a, V b) { return a != b; }),
      lanewise("less", [](V a, V b) { return a < b; }),
      lanewise("lessEqual", [](V a, V b) { return a <= b; }),
      lanewise("greater", [](V a, V b) { return a > b; }),
      lanewise("greaterEqual", [](V a, V b) { return a >= b; }),
      lanewise("where", [](Mask condition, V a, V b) { return select(condition, a, b); }),
  };
}

template <typename V>
constexpr auto integer_extremes() {
  return std::array{
      lanewise("maximum", [](V a, V b) { return a > b ? a : b; }),
      lanewise("minimum", [](V a, V b) { return a < b ? a : b; }),
  };
}

template <typename V>
constexpr auto signs() {
  return std::array{lanewise("sign", [](V x) {
    return x > 0 ? V{} + 1 : x < 0 ? V{} - 1 : x == 0 ? V{} : x;
  })};
}

constexpr auto f32_extremes() {
  return std::array{
      lanewise("maximum", [](Floats a, Floats b) { return maximum(a, b); }),
      lanewise("minimum", [](Floats a, Floats b) { return minimum(a, b); }),
      lanewise("relu", [](Floats x) { return select(x <= 0.0f, Floats{}, x); }),
  };
}

constexpr auto i32_extremes() {
  return std::array{
      lanewise("relu", [](Ints x) { return x & (x > 0); }),
  };
}

constexpr auto logic() {
  return std::array{
      lanewise("logicalAnd", [](Mask a, Mask b) { return a & b; }),
      lanewise("logicalOr", [](Mask a, Mask b) { return a | b; }),
      lanewise("logicalXor", [](Mask a, Mask b) { return a ^ b; }),
      lanewise("logicalNot", [](Mask x) { return ~x; }),
  };
}

// Masks compare as unsigned, true being the larger.
inline constexpr std::array kComparisons{
    group<comparisons<Floats>>("f32"),
    group<signs<Floats>>("f32"),
    group<f32_extremes>("f32"),
    group<comparisons<Ints>>("i32"),
    group<signs<Ints>>("i32"),
    group<integer_extremes<Ints>>("i32"),
    group<i32_extremes>("i32"),
    group<comparisons<Uints>>("u32"),
    group<signs<Uints>>("u32"),
    group<integer_extremes<Uints>>("u32"),
    group<comparisons<Uints>>("bool"),
    group<integer_extremes<Uints>>("bool"),
    group<logic>("bool"),
};

}  // namespace tenstile::cpu::TENSTILE_ISA::ops
#else
#include "cpu/interpreter/scalar_loop.h"
#include "cpu/math/scalar.h"

namespace tenstile::cpu::scalar::ops {

template <typename T>
constexpr auto equality() {
  return std::array{
      pointwise("equal", [](T a, T b) { return a == b; }),
      pointwise("notEqual", [](T a, T b) { return a != b; }),
      pointwise("where", [](bool condition, T a, T b) { return condition ? a : b; }),
  };
}

template <typename T>
constexpr auto order() {
  return std::array{
      pointwise("less", [](T a, T b) { return a < b; }),
      pointwise("lessEqual", [](T a, T b) { return a <= b; }),
      pointwise("greater", [](T a, T b) { return a > b; }),
      pointwise("greaterEqual", [](T a, T b) { return a >= b; }),
  };
}

template <typename T>
constexpr auto signs() {
  return std::array{pointwise("sign", [](T x) { return std::isnan(x) ? x : T((x > T{}) - (x < T{})); })};
}

template <typename T>
constexpr auto integer_extremes() {
  return std::array{
      pointwise("maximum", [](T a, T b) { return a > b ? a : b; }),
      pointwise("minimum", [](T a, T b) { return a < b ? a : b; }),
  };
}

constexpr auto i64_extremes() {
  return std::array{
      pointwise("relu", [](int64_t x) { return x < 0 ? 0 : x; }),
  };
}

inline double minimum(double a, double b) {
  if (a == b) return std::signbit(a) ? a : b;
  return a < b || std::isnan(a) ? a : b;
}

constexpr auto f64_extremes() {
  return std::array{
      pointwise("maximum", [](double a, double b) { return -minimum(-a, -b); }),
      pointwise("minimum", [](double a, double b) { return minimum(a, b); }),
      pointwise("relu", [](double x) { return x <= 0 ? 0.0 : x; }),
  };
}

inline constexpr std::array kComparisons{
    group<equality<int64_t>>("i64"),
    group<order<int64_t>>("i64"),
    group<signs<int64_t>>("i64"),
    group<integer_extremes<int64_t>>("i64"),
    group<i64_extremes>("i64"),
    group<equality<uint64_t>>("u64"),
    group<order<uint64_t>>("u64"),
    group<signs<uint64_t>>("u64"),
    group<integer_extremes<uint64_t>>("u64"),
    group<equality<double>>("f64"),
    group<order<double>>("f64"),
    group<signs<double>>("f64"),
    group<f64_extremes>("f64"),
    group<equality<Complex64>>("c64"),
    group<equality<Complex>>("c128"),
};

}  // namespace tenstile::cpu::scalar::ops
#endif
