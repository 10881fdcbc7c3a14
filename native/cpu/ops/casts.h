// Conversions between dtypes, and between a complex number and its parts.
#pragma once

#if defined(TENSTILE_ISA)
#include "cpu/formats.h"
#include "cpu/interpreter/vector_loop.h"

namespace tenstile::cpu::TENSTILE_ISA::ops {

// Rounds or wraps as storing would.
template <typename Format>
constexpr Instruction through(const char* name) {
  return lanewise(name, [](decltype(Format::read(nullptr)) values) {
    std::byte stored[kLanes * Format::kBytes];
    Format::write(stored, values);
    return Format::read(stored);
  });
}

TENSTILE_INLINE Ints saturate(Floats x) {
  const Ints in_range = convert<Ints>(select(abs(x) < 0x1p31f, x, Floats{}));
  return select(x >= 0x1p31f, splat(INT32_MAX), select(x <= -0x1p31f, splat(INT32_MIN), in_range));
}

TENSTILE_INLINE Uints saturate_unsigned(Floats x) {
  const Uints in_range = convert<Uints>(select((x > 0.0f) & (x < 0x1p32f), x, Floats{}));
  return select(x >= 0x1p32f, splat(UINT32_MAX), in_range);
}

constexpr auto f32_casts() {
  return std::array{
      lanewise("to_i32", [](Floats x) { return saturate(x); }),
      lanewise("to_u32", [](Floats x) { return saturate_unsigned(x); }),
      lanewise("to_f64", [](Floats x) { return widen(x); }),
      through<Bfloat16>("to_bf16"),
      through<Float16>("to_f16"),
      through<Float8e4m3>("to_f8e4m3"),
      through<Float8e5m2>("to_f8e5m2"),
  };
}

constexpr auto f64_casts() {
  return std::array{
      lanewise("to_f32", [](Widened x) { return narrow(x); }),
  };
}

constexpr auto i32_casts() {
  return std::array{
      lanewise("to_f32", [](Ints x) { return convert<Floats>(x); }),
      through<NarrowInteger<uint8_t>>("to_u8"),
      through<NarrowInteger<int8_t>>("to_i8"),
      through<NarrowInteger<uint16_t>>("to_u16"),
      through<NarrowInteger<int16_t>>("to_i16"),
  };
}

constexpr auto u32_casts() {
  return std::array{lanewise("to_f32", [](Uints x) { return convert<Floats>(x); })};
}

inline constexpr std::array kCasts{
    group<f32_casts>("f32"),
    group<f64_casts>("f64"),
    group<i32_casts>("i32"),
    group<u32_casts>("u32"),
};

}  // namespace tenstile::cpu::TENSTILE_ISA::ops
#else
#include <bit>
#include <limits>

#include "cpu/interpreter/scalar_loop.h"
#include "cpu/math/scalar.h"

namespace tenstile::cpu::scalar::ops {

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
inline float round_to_odd(double x) {
  const auto nearest = static_cast<float>(x);
  if (nearest == x || std::isnan(x)) return nearest;
  const uint32_t towards_zero = std::bit_cast<uint32_t>(nearest) - (std::abs(nearest) > std::abs(x) ? 1 : 0);
  return std::bit_cast<float>(towards_zero | 1);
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

constexpr auto f32_casts() {
  return std::array{
      pointwise("complex", [](float re, float im) { return Complex64(re, im); }),
  };
}

constexpr auto f64_casts() {
  return std::array{
      pointwise("complex", [](double re, double im) { return Complex(re, im); }),
      pointwise("to_odd_f32", [](double x) { return round_to_odd(x); }),
  };
}

template <typename T>
constexpr auto complex_casts() {
  return std::array{
      pointwise("real", [](T z) { return z.real(); }),
      pointwise("imag", [](T z) { return z.imag(); }),
      pointwise("to_c64", [](T z) { return Complex64(z); }),
      pointwise("to_c128", [](T z) { return Complex(z); }),
  };
}

inline constexpr std::array kCasts{
    group<casts<int32_t>>("i32"),
    group<casts<uint32_t>>("u32"),
    group<casts<int64_t>>("i64"),
    group<casts<uint64_t>>("u64"),
    group<casts<float>>("f32"),
    group<f32_casts>("f32"),
    group<casts<double>>("f64"),
    group<f64_casts>("f64"),
    group<complex_casts<Complex64>>("c64"),
    group<complex_casts<Complex>>("c128"),
};

}  // namespace tenstile::cpu::scalar::ops
#endif
