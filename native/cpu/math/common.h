// What the f32 functions share.
#pragma once

#include <numbers>

#include "cpu/math/coefficients.h"
#include "cpu/simd.h"

namespace tenstile::cpu::TENSTILE_ISA::math {

using namespace coefficients;

inline constexpr float kInfinity = __builtin_inff();
inline constexpr float kNan = __builtin_nanf("");
inline constexpr int kFractionBits = 23;
inline constexpr int kBias = 127;
inline constexpr int kDoubleFractionBits = 52;
inline constexpr int kDoubleBias = 1023;

// Adding one of these rounds a smaller number to an integer, and leaves that integer in the low bits.
inline constexpr float kRounder = 0x1.8p23f;
inline constexpr double kDoubleRounder = 0x1.8p52;

using Ulongs = Vector<uint64_t, kLanes / 2>;

// Horner's rule on every second coefficient from `First`.
template <int First, typename V, int Count>
TENSTILE_INLINE V alternate_terms(V square, const float (&terms)[Count]) {
  const V lowest = terms[First] - V{};
  if constexpr (First + 2 < Count) {
    return multiply_add(alternate_terms<First + 2>(square, terms), square, lowest);
  } else {
    return lowest;
  }
}

// Odd and even powers are summed side by side, which halves the wait. The constant goes in last, so that only
// one rounding is at its scale.
template <typename V, int Count>
TENSTILE_INLINE V polynomial(V x, const float (&terms)[Count]) {
  const V square = x * x;
  const V slope = multiply_add(alternate_terms<2>(square, terms), x, alternate_terms<1>(square, terms));
  return multiply_add(slope, x, terms[0] - V{});
}

// x + x^3 p(x^2)
template <typename V, int Count>
TENSTILE_INLINE V odd_polynomial(V x, const float (&terms)[Count]) {
  const V square = x * x;
  return multiply_add(x * square, polynomial(square, terms), x);
}

// Runs a function of Doubles on every lane. The spare bits and range let a plain formula be accurate.
template <auto Function, typename... Operands>
TENSTILE_INLINE Floats in_doubles(Operands... operands) {
  return narrow({Function(widen(operands).low...), Function(widen(operands).high...)});
}

// Keeps a NaN.
TENSTILE_INLINE Floats clamp(Floats x, float low, float high) {
  return smaller(splat(high), larger(splat(low), x));
}

// Negates `x` where the sign bit of `sign` is set.
TENSTILE_INLINE Floats flip_sign(Floats x, Floats sign) {
  return bit_cast<Floats>(bit_cast<Ints>(x) ^ (bit_cast<Ints>(sign) & INT32_MIN));
}

TENSTILE_INLINE Mask has_sign_bit(Floats x) { return bit_cast<Ints>(x) < 0; }

}  // namespace tenstile::cpu::TENSTILE_ISA::math
