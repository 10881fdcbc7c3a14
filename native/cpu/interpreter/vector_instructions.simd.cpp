#include <array>
#include <utility>

#include "cpu/formats.h"
#include "cpu/interpreter/instruction.h"
#include "cpu/math/f32.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

template <int Lanes, bool Prefetches, typename Function, typename Result, typename... Operands>
struct Loop {
  template <size_t... Index>
  [[gnu::flatten]] static void over(std::byte* result, const Arguments& arguments, int64_t count) {
    const std::byte* const sources[] = {arguments.operands[Index]...};
    const auto [first, second] = arguments.upcoming;
    for (int64_t i = 0; i < count; i += Lanes) {
      if constexpr (Prefetches) {
        __builtin_prefetch(first + i * sizeof(float));
        __builtin_prefetch(second + i * sizeof(float));
      }
      store(result + i * (sizeof(Result) / Lanes),
            Function{}(load<Operands>(sources[Index] + i * (sizeof(Operands) / Lanes))...));
    }
  }

  template <size_t... Index>
  static constexpr Instruction named(const char* name, std::index_sequence<Index...> /*operands*/) {
    return {name, over<Index...>, sizeof(Result) / Lanes, {sizeof(Operands) / Lanes...}, Prefetches};
  }
};

template <int Lanes, bool Prefetches, typename Function, typename Result, typename... Operands>
constexpr Instruction from_signature(const char* name, Result (Function::* /*call*/)(Operands...) const) {
  return Loop<Lanes, Prefetches, Function, Result, Operands...>::named(
      name, std::index_sequence_for<Operands...>{});
}

// An instruction from a lambda on vectors.
template <int Lanes = kLanes, typename Function>
constexpr Instruction lanewise(const char* name, Function /*function*/) {
  return from_signature<Lanes, false>(name, &Function::operator());
}

template <typename Function>
constexpr Instruction slow(const char* name, Function /*function*/) {
  return from_signature<kLanes, true>(name, &Function::operator());
}

// Rounds or wraps as storing would.
template <typename Format>
constexpr Instruction through(const char* name) {
  return lanewise(name, [](decltype(Format::read(nullptr)) values) {
    std::byte stored[kLanes * Format::kBytes];
    Format::write(stored, values);
    return Format::read(stored);
  });
}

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

TENSTILE_INLINE Uints magnitude_of(Ints x) { return select(x < 0, -bit_cast<Uints>(x), bit_cast<Uints>(x)); }

TENSTILE_INLINE Floats powi(Floats x, Ints exponent) {
  Floats power = splat(1.0f);
  Floats square = select(exponent < 0, 1.0f / x, x);
  for (Uints bits = magnitude_of(exponent); any(bits != 0); bits >>= 1, square *= square) {
    power = select((bits & 1) != 0, power * square, power);
  }
  return power;
}

TENSTILE_INLINE Ints saturate(Floats x) {
  const Ints in_range = convert<Ints>(select(abs(x) < 0x1p31f, x, Floats{}));
  return select(x >= 0x1p31f, splat(INT32_MAX), select(x <= -0x1p31f, splat(INT32_MIN), in_range));
}

#define UNARY(name) slow(#name, [](Floats x) { return math::name(x); })
#define BINARY(name) slow(#name, [](Floats a, Floats b) { return math::name(a, b); })

constexpr auto analytic() {
  return std::array{
      UNARY(rsqrt), UNARY(exp),  UNARY(exp2),  UNARY(expm1),  UNARY(log),    UNARY(log2),   UNARY(log1p),
      UNARY(sin),   UNARY(cos),  UNARY(tan),   UNARY(asin),   UNARY(acos),   UNARY(atan),   UNARY(sinh),
      UNARY(cosh),  UNARY(tanh), UNARY(asinh), UNARY(acosh),  UNARY(atanh),  UNARY(erf),    UNARY(sigmoid),
      UNARY(silu),  UNARY(gelu), BINARY(pow),  BINARY(xlogy), BINARY(atan2), BINARY(hypot),
  };
}

constexpr auto f32_only() {
  return std::array{
      lanewise("div", [](Floats a, Floats b) { return a / b; }),
      lanewise("reciprocal", [](Floats x) { return 1.0f / x; }),
      lanewise("maximum", [](Floats a, Floats b) { return maximum(a, b); }),
      lanewise("minimum", [](Floats a, Floats b) { return minimum(a, b); }),
      lanewise("relu", [](Floats x) { return select(x <= 0.0f, Floats{}, x); }),
      lanewise("abs", [](Floats x) { return abs(x); }),
      lanewise("sqrt", [](Floats x) { return sqrt(x); }),
      lanewise("ceil", [](Floats x) { return ceil(x); }),
      lanewise("floor", [](Floats x) { return floor(x); }),
      lanewise("round", [](Floats x) { return round(x); }),
      lanewise("powi_i32", [](Floats x, Ints exponent) { return powi(x, exponent); }),
      lanewise("to_i32", [](Floats x) { return saturate(x); }),
      lanewise("to_f64", [](Floats x) { return widen(x); }),
      through<Bfloat16>("to_bf16"),
      through<Float16>("to_f16"),
      through<Float8e4m3>("to_f8e4m3"),
      through<Float8e5m2>("to_f8e5m2"),
  };
}

constexpr auto f64_only() {
  return std::array{
      lanewise<kLanes / 2>("div", [](Doubles a, Doubles b) { return a / b; }),
      lanewise<kLanes / 2>("reciprocal", [](Doubles x) { return 1.0 / x; }),
      lanewise("to_f32", [](Widened x) { return narrow(x); }),
  };
}

constexpr auto i32_only() {
  return std::array{
      lanewise("abs", [](Ints x) { return magnitude_of(x); }),
      lanewise("relu", [](Ints x) { return x & (x > 0); }),
      lanewise("to_f32", [](Ints x) { return convert<Floats>(x); }),
      through<NarrowInteger<uint8_t>>("to_u8"),
      through<NarrowInteger<int8_t>>("to_i8"),
      through<NarrowInteger<uint16_t>>("to_u16"),
      through<NarrowInteger<int16_t>>("to_i16"),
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

// Signed integers wrap by being computed as unsigned. So do masks compare, true being the larger.
constexpr std::array kGroups{
    group<arithmetic<Floats>>("f32"),
    group<comparisons<Floats>>("f32"),
    group<f32_only>("f32"),
    group<analytic>("f32"),
    group<arithmetic<Doubles, kLanes / 2>>("f64"),
    group<f64_only>("f64"),
    group<arithmetic<Uints>>("i32"),
    group<comparisons<Ints>>("i32"),
    group<integer_extremes<Ints>>("i32"),
    group<i32_only>("i32"),
    group<arithmetic<Uints>>("u32"),
    group<comparisons<Uints>>("u32"),
    group<integer_extremes<Uints>>("u32"),
    group<comparisons<Uints>>("bool"),
    group<integer_extremes<Uints>>("bool"),
    group<logic>("bool"),
};

}  // namespace

constinit const List<InstructionGroup> kVectorInstructions = list_of(kGroups);

}  // namespace tenstile::cpu::TENSTILE_ISA
