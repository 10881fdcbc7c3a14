#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "cpu/interpreter/instruction.h"
#include "cpu/math/scalar.h"

namespace tenstile::cpu {
namespace {

using scalar::Complex;
using Complex64 = std::complex<float>;

// In a block a bool is a mask of 32 bits.
template <typename T>
using InBlock = std::conditional_t<std::is_same_v<T, bool>, int32_t, T>;

template <typename T>
T get(const std::byte* block, int64_t i) {
  InBlock<T> value;
  std::memcpy(&value, block + i * sizeof value, sizeof value);
  return static_cast<T>(value);
}

template <typename T>
void put(std::byte* block, int64_t i, T result) {
  InBlock<T> value = result;
  if constexpr (std::is_same_v<T, bool>) value = -value;
  std::memcpy(block + i * sizeof value, &value, sizeof value);
}

template <typename Function, typename Result, typename... Operands>
struct Loop {
  template <size_t... Index>
  static void over(std::byte* result, const Arguments& arguments, int64_t count) {
    const std::byte* const sources[] = {arguments.operands[Index]...};
    for (int64_t i = 0; i < count; ++i) put(result, i, Function{}(get<Operands>(sources[Index], i)...));
  }

  template <size_t... Index>
  static constexpr Instruction named(const char* name, std::index_sequence<Index...> /*operands*/) {
    return {name, over<Index...>, sizeof(InBlock<Result>), {sizeof(InBlock<Operands>)...}};
  }
};

template <typename Function, typename Result, typename... Operands>
constexpr Instruction from_signature(const char* name, Result (Function::* /*call*/)(Operands...) const) {
  return Loop<Function, Result, Operands...>::named(name, std::index_sequence_for<Operands...>{});
}

// An instruction from a lambda on single values.
template <typename Function>
constexpr Instruction pointwise(const char* name, Function /*function*/) {
  return from_signature(name, &Function::operator());
}

// A float becomes an integer by truncation, saturating, with NaN as 0.
template <typename To, typename From>
To cast(From x) {
  if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(x)) return 0;
    if (x <= static_cast<From>(Limits::min())) return Limits::min();
    if (x >= static_cast<From>(Limits::max())) return Limits::max();
  }
  return static_cast<To>(x);
}

// Marks an inexact result by an odd last bit, so that rounding it again is as good as rounding once.
float round_to_odd(double x) {
  const auto nearest = static_cast<float>(x);
  if (nearest == x || std::isnan(x)) return nearest;
  const uint32_t towards_zero = std::bit_cast<uint32_t>(nearest) - (std::abs(nearest) > std::abs(x) ? 1 : 0);
  return std::bit_cast<float>(towards_zero | 1);
}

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

double minimum(double a, double b) {
  if (a == b) return std::signbit(a) ? a : b;
  return a < b || std::isnan(a) ? a : b;
}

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
constexpr auto casts() {
  return std::array{
      pointwise("to_i32", [](T x) { return cast<int32_t>(x); }),
      pointwise("to_u32", [](T x) { return cast<uint32_t>(x); }),
      pointwise("to_i64", [](T x) { return cast<int64_t>(x); }),
      pointwise("to_u64", [](T x) { return cast<uint64_t>(x); }),
      pointwise("to_f32", [](T x) { return cast<float>(x); }),
      pointwise("to_f64", [](T x) { return cast<double>(x); }),
  };
}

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
constexpr auto division() {
  return std::array{
      pointwise("floorDivide", [](T a, T b) { return divide(a, b).quotient; }),
      pointwise("remainder", [](T a, T b) { return divide(a, b).remainder; }),
  };
}

template <typename T>
constexpr auto long_arithmetic() {
  return std::array{
      pointwise("add", [](uint64_t a, uint64_t b) { return a + b; }),
      pointwise("sub", [](uint64_t a, uint64_t b) { return a - b; }),
      pointwise("mul", [](uint64_t a, uint64_t b) { return a * b; }),
      pointwise("neg", [](uint64_t x) { return -x; }),
      pointwise("maximum", [](T a, T b) { return a > b ? a : b; }),
      pointwise("minimum", [](T a, T b) { return a < b ? a : b; }),
  };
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

template <typename Real, typename T = std::complex<Real>, typename Wide = Complex>
constexpr auto complex_arithmetic() {
  return std::array{
      pointwise("add", [](T a, T b) { return a + b; }),
      pointwise("sub", [](T a, T b) { return a - b; }),
      pointwise("neg", [](T z) { return -z; }),
      BINARY(mul),
      BINARY(div),
      UNARY(reciprocal),
      pointwise("abs", [](T z) { return static_cast<Real>(scalar::abs(Wide(z))); }),
      pointwise("real", [](T z) { return z.real(); }),
      pointwise("imag", [](T z) { return z.imag(); }),
      pointwise("conj", [](T z) { return std::conj(z); }),
      pointwise("to_c64", [](T z) { return Complex64(z); }),
      pointwise("to_c128", [](T z) { return Complex(z); }),
  };
}

template <typename T = double, typename Wide = double>
constexpr auto f64_only() {
  return std::array{
      UNARY(abs),
      UNARY(erf),
      UNARY(sigmoid),
      UNARY(silu),
      UNARY(gelu),
      BINARY(atan2),
      BINARY(hypot),
      pointwise("maximum", [](T a, T b) { return -minimum(-a, -b); }),
      pointwise("minimum", [](T a, T b) { return minimum(a, b); }),
      pointwise("relu", [](T x) { return x <= 0 ? 0.0 : x; }),
      pointwise("ceil", [](T x) { return std::ceil(x); }),
      pointwise("floor", [](T x) { return std::floor(x); }),
      pointwise("round", [](T x) { return std::nearbyint(x); }),
      pointwise("complex", [](T re, T im) { return Complex(re, im); }),
      pointwise("to_odd_f32", [](T x) { return round_to_odd(x); }),
  };
}

constexpr auto f32_only() {
  return std::array{pointwise("complex", [](float re, float im) { return Complex64(re, im); })};
}

constexpr auto i64_only() {
  return std::array{
      pointwise("abs", [](int64_t x) { return x < 0 ? wrapping_negate(x) : x; }),
      pointwise("relu", [](int64_t x) { return x < 0 ? 0 : x; }),
  };
}

constexpr std::array kGroups{
    group<casts<int32_t>>("i32"),
    group<division<int32_t>>("i32"),
    group<casts<uint32_t>>("u32"),
    group<division<uint32_t>>("u32"),
    group<casts<int64_t>>("i64"),
    group<division<int64_t>>("i64"),
    group<equality<int64_t>>("i64"),
    group<order<int64_t>>("i64"),
    group<long_arithmetic<int64_t>>("i64"),
    group<i64_only>("i64"),
    group<casts<uint64_t>>("u64"),
    group<division<uint64_t>>("u64"),
    group<equality<uint64_t>>("u64"),
    group<order<uint64_t>>("u64"),
    group<long_arithmetic<uint64_t>>("u64"),
    group<casts<float>>("f32"),
    group<powers<float>>("f32"),
    group<f32_only>("f32"),
    group<casts<double>>("f64"),
    group<powers<double>>("f64"),
    group<equality<double>>("f64"),
    group<order<double>>("f64"),
    group<analytic<double, double>>("f64"),
    group<f64_only<>>("f64"),
    group<complex_arithmetic<float>>("c64"),
    group<powers<Complex64>>("c64"),
    group<equality<Complex64>>("c64"),
    group<analytic<Complex64, Complex>>("c64"),
    group<complex_arithmetic<double>>("c128"),
    group<powers<Complex>>("c128"),
    group<equality<Complex>>("c128"),
    group<analytic<Complex, Complex>>("c128"),
};

}  // namespace

List<InstructionGroup> scalar_instructions() { return list_of(kGroups); }

}  // namespace tenstile::cpu
