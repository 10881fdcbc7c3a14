// Conversions between lanes, and rounding into the narrow dtypes.
#pragma once

#include "math/integer.h"

#ifdef TRISC_MATH
namespace tenstile::math {

sfpi_inline vInt to_bool(vInt x) { return logical_not(is_zero(x)); }
sfpi_inline vInt to_bool(vFloat x) { return to_bool(bits(magnitude(x))); }

// Both halves convert exactly, so only their sum rounds.
sfpi_inline vFloat unsigned_to_float(vInt x) {
  const vFloat low = nonnegative_to_float(x & 0xffff);
  return mad(nonnegative_to_float(shift_right(x, 16)), 0x1p16f, low);
}

sfpi_inline vFloat to_float(vInt x) { return copy_sign(unsigned_to_float(magnitude(x)), from_bits(x)); }

template <typename Integer>
constexpr bool kIsSigned = Integer(-1) < 0;

// Keeps the low bits, and extends their sign.
template <typename Integer>
sfpi_inline vInt wrap(vInt x) {
  constexpr int kSignBit = 1 << (8 * sizeof(Integer) - 1);
  const vInt low = x & (2 * kSignBit - 1);
  if constexpr (kIsSigned<Integer>) return (low ^ kSignBit) - kSignBit;
  return low;
}

// Truncates and saturates. NaN gives 0.
template <typename Integer>
sfpi_inline vInt to_integer(vFloat x) {
  constexpr int kValueBits = 8 * sizeof(Integer) - kIsSigned<Integer>;
  constexpr uint32_t kLargest = UINT32_MAX >> (32 - kValueBits);
  const vInt exponent = sfpi::exexp(x);
  vInt result = shift(significand_field(x), exponent - kMantissaBits);
  v_if (exponent >= kValueBits) {
    result = splat<vInt>(kLargest);
    if constexpr (kIsSigned<Integer>) result = result + shift_right(bits(x), 31);
  }
  v_endif;
  v_if (bits(x) < 0) {
    result = kIsSigned<Integer> ? -result : vInt(0);
  }
  v_endif;
  v_if (exponent < 0 || bits(infinity()) < bits(magnitude(x))) {
    result = 0;
  }
  v_endif;
  return result;
}

// Rounds into the high half, and leaves anything in the low one. The unit's own conversion rounds ties away
// from zero and turns NaN into infinity. The constants are arguments, so that a sweep may load them once.
sfpi_inline vFloat round_high_half(vFloat x, vInt under_half, vInt infinite) {
  v_if (infinite < bits(magnitude(x))) {
    x = not_a_number();
  }
  v_endif;
  const vInt bias = shift_right(bits(x) << 15, 31) + under_half;
  return from_bits(bias + bits(x));
}

sfpi_inline vFloat round_to_bf16(vFloat x) {
  return from_bits(bits(round_high_half(x, 0x7fff, bits(infinity()))) & high_bits(0xffff0000));
}

struct NarrowFloat {
  int mantissa_bits;
  float smallest_normal;
  float largest;
  bool has_infinity;
};

inline constexpr NarrowFloat kF16{10, 0x1p-14f, 65504.0f, true};
inline constexpr NarrowFloat kF8E5M2{2, 0x1p-14f, 57344.0f, true};
inline constexpr NarrowFloat kF8E4M3{3, 0x1p-6f, 448.0f, false};

// Adds and takes away a power of two whose last place is the format's, so that the adder does the rounding.
template <const NarrowFloat& kFormat>
sfpi_inline vFloat round_to(vFloat x) {
  const vFloat size = magnitude(x);
  vFloat power = from_bits(bits(size) & bits(infinity()));
  power = smaller(larger(power, kFormat.smallest_normal), 0x1p16f);
  const vFloat rounder = sfpi::addexp(power, kMantissaBits - kFormat.mantissa_bits);
  vFloat rounded = magnitude(sub(add(size, rounder), rounder));
  v_if (bits(kFormat.largest) < bits(rounded)) {
    rounded = kFormat.has_infinity ? infinity() : not_a_number();
  }
  v_endif;
  // Arithmetic may give a NaN whose only payload is in bits that narrowing drops.
  v_if (bits(infinity()) < bits(size)) {
    rounded = not_a_number();
  }
  v_endif;
  return copy_sign(rounded, x);
}

}  // namespace tenstile::math
#endif
