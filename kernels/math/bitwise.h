// The bits of i32 and u32. A shift by less than 0 or more than 31 moves every bit out, as in NumPy.
#pragma once

#include "math/vector.h"

#ifdef TRISC_MATH
namespace tenstile::math {

// @op bitwiseAnd.i32 bitwiseAnd.u32 registers=2 instructions=1
sfpi_inline vInt bitwise_and(vInt a, vInt b) { return a & b; }

// @op bitwiseOr.i32 bitwiseOr.u32 registers=2 instructions=1
sfpi_inline vInt bitwise_or(vInt a, vInt b) { return a | b; }

// @op bitwiseXor.i32 bitwiseXor.u32 registers=2 instructions=1
sfpi_inline vInt bitwise_xor(vInt a, vInt b) { return a ^ b; }

// @op bitwiseNot.i32 bitwiseNot.u32 registers=2 instructions=1
sfpi_inline vInt bitwise_not(vInt x) { return ~x; }

sfpi_inline vInt zero_if_too_far(vInt x, vInt places) {
  v_if (shift_right(places, 5) != 0) {
    x = 0;
  }
  v_endif;
  return x;
}

// Zero shifts to zero, so it does not matter what the unit makes of a count that is too large.
// @op leftShift.i32 leftShift.u32 registers=3 instructions=6
sfpi_inline vInt left_shift(vInt x, vInt places) { return shift(zero_if_too_far(x, places), places); }

// @op rightShift.u32 registers=3 instructions=7
sfpi_inline vInt right_shift_unsigned(vInt x, vInt places) { return shift(zero_if_too_far(x, places), -places); }

// Wormhole shifts only zeros in, so a negative number is complemented before and after.
// @op rightShift.i32 registers=4 instructions=12
sfpi_inline vInt right_shift(vInt x, vInt places) {
  const vInt signs = -shift_right(x, 31);
  return right_shift_unsigned(x ^ signs, places) ^ signs;
}

}  // namespace tenstile::math
#endif
