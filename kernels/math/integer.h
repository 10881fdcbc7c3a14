// Arithmetic on i32 and u32. It wraps.
#pragma once

#include "math/compare.h"

#ifdef TRISC_MATH
namespace tenstile::math {

// @op add.i32 add.u32 registers=2 instructions=1
sfpi_inline vInt add(vInt a, vInt b) { return a + b; }

// @op sub.i32 sub.u32 registers=2 instructions=1
sfpi_inline vInt sub(vInt a, vInt b) { return a - b; }

// @op neg.i32 neg.u32 registers=2 instructions=1
sfpi_inline vInt neg(vInt x) { return -x; }

// @op abs.i32 registers=2 instructions=1
sfpi_inline vInt magnitude(vInt x) { return sfpi::abs(x); }

// The sign of a - b says which is less, unless their top bits differ: then the sign of `decider` does.
sfpi_inline vInt less_by(vInt a, vInt b, vInt decider) {
  vInt difference = a - b;
  v_if ((a ^ b) < 0) {
    difference = decider;
  }
  v_endif;
  return shift_right(difference, 31);
}

// @op equal.i32 equal.u32 equal.bool registers=2 instructions=3
sfpi_inline vInt equal(vInt a, vInt b) { return is_zero(a ^ b); }

// @op notEqual.i32 notEqual.u32 registers=2 instructions=5
sfpi_inline vInt not_equal(vInt a, vInt b) { return logical_not(equal(a, b)); }

// @op less.i32 less.bool registers=4 instructions=8
sfpi_inline vInt less(vInt a, vInt b) { return less_by(a, b, a); }

// @op greater.i32 greater.bool registers=4 instructions=8
sfpi_inline vInt greater(vInt a, vInt b) { return less(b, a); }

// @op lessEqual.i32 lessEqual.bool registers=4 instructions=10
sfpi_inline vInt less_equal(vInt a, vInt b) { return logical_not(less(b, a)); }

// @op greaterEqual.i32 greaterEqual.bool registers=4 instructions=10
sfpi_inline vInt greater_equal(vInt a, vInt b) { return logical_not(less(a, b)); }

// @op maximum.i32 registers=4 instructions=11
sfpi_inline vInt maximum(vInt a, vInt b) { return where(less(a, b), b, a); }

// @op minimum.i32 registers=4 instructions=11
sfpi_inline vInt minimum(vInt a, vInt b) { return where(less(a, b), a, b); }

// @op relu.i32 registers=2 instructions=5
sfpi_inline vInt relu(vInt x) { return where(shift_right(x, 31), vInt(0), x); }

// @op less.u32 registers=3 instructions=7
sfpi_inline vInt less_unsigned(vInt a, vInt b) { return less_by(a, b, b); }

// @op greater.u32 registers=3 instructions=7
sfpi_inline vInt greater_unsigned(vInt a, vInt b) { return less_unsigned(b, a); }

// @op lessEqual.u32 registers=3 instructions=9
sfpi_inline vInt less_equal_unsigned(vInt a, vInt b) { return logical_not(less_unsigned(b, a)); }

// @op greaterEqual.u32 registers=3 instructions=9
sfpi_inline vInt greater_equal_unsigned(vInt a, vInt b) { return logical_not(less_unsigned(a, b)); }

// @op maximum.u32 registers=4 instructions=11
sfpi_inline vInt maximum_unsigned(vInt a, vInt b) { return where(less_unsigned(a, b), b, a); }

// @op minimum.u32 registers=4 instructions=11
sfpi_inline vInt minimum_unsigned(vInt a, vInt b) { return where(less_unsigned(a, b), a, b); }

constexpr unsigned kDigitBits = 11;

template <unsigned kPlace>
sfpi_inline vFloat digit(vInt x) {
  if constexpr (kPlace > 0) x = shift_right(x, kPlace * kDigitBits);
  if constexpr (kPlace < 2) x = x & ((1 << kDigitBits) - 1);
  return nonnegative_to_float(x);
}

// Long multiplication in floats. Each column's sum is below 2^23, so on top of 2^23 it is the mantissa.
// @op mul.i32 mul.u32 registers=6 instructions=41
sfpi_inline vInt mul(vInt a, vInt b) {
  const vFloat a0 = digit<0>(a);
  const vFloat b0 = digit<0>(b);
  vFloat high = mul(digit<2>(a), b0);
  high = mad(digit<2>(b), a0, high);
  const vFloat a1 = digit<1>(a);
  const vFloat b1 = digit<1>(b);
  high = mad(a1, b1, high);
  vInt product = bits(add(high, 0x1p23f)) << (2 * kDigitBits);
  product = product + (bits(mad(a0, b1, mad(a1, b0, 0x1p23f))) << kDigitBits);
  return product + fraction_field(mad(a0, b0, 0x1p23f));
}

struct Division {
  vInt quotient;
  vInt remainder;
};

// Long division, a bit at a time: the quotient is shifted in as the dividend is shifted out. By 0, both are
// 0.
sfpi_inline Division divide_unsigned(vInt dividend, vInt divisor) {
  vInt rest = 0;
#pragma GCC unroll 0
  for (int bit = 0; bit < 32; bit++) {
    rest = (rest << 1) | shift_right(dividend, 31);
    dividend = dividend << 1;
    // A condition cannot call a function that has one of its own.
    const vInt falls_short = less_unsigned(rest, divisor);
    v_if (falls_short == 0) {
      rest = rest - divisor;
      dividend = dividend + 1;
    }
    v_endif;
  }
  v_if (divisor == 0) {
    dividend = 0;
    rest = 0;
  }
  v_endif;
  return {dividend, rest};
}

// @op floorDivide.u32 registers=5 instructions=24
sfpi_inline vInt floor_divide_unsigned(vInt a, vInt b) { return divide_unsigned(a, b).quotient; }

// @op remainder.u32 registers=5 instructions=24
sfpi_inline vInt remainder_unsigned(vInt a, vInt b) { return divide_unsigned(a, b).remainder; }

// Rounds down.
// @op floorDivide.i32 registers=6 instructions=36
sfpi_inline vInt floor_divide(vInt a, vInt b) {
  const vInt signs = a ^ b;
  const Division division = divide_unsigned(magnitude(a), magnitude(b));
  vInt quotient = division.quotient;
  v_if (signs < 0) {
    quotient = ~quotient + is_zero(division.remainder);
  }
  v_endif;
  return quotient;
}

// Has the divisor's sign.
// @op remainder.i32 registers=6 instructions=42
sfpi_inline vInt remainder(vInt a, vInt b) {
  const vInt signs = shift_right(a ^ b, 31) | (b & sign_bit());
  const vInt divisor = magnitude(b);
  vInt rest = remainder_unsigned(magnitude(a), divisor);
  v_if ((signs << 31) != 0 && rest != 0) {
    rest = divisor - rest;
  }
  v_endif;
  v_if (signs < 0) {
    rest = -rest;
  }
  v_endif;
  return rest;
}

}  // namespace tenstile::math
#endif
