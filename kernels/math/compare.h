// Float comparisons as IEEE 754 has them, logic, and selection.
#pragma once

#include "math/vector.h"

#ifdef TRISC_MATH
namespace tenstile::math {

// @op minimum.bool logicalAnd.bool bitwiseAnd.bool registers=2 instructions=1
sfpi_inline vInt logical_and(vInt a, vInt b) { return a & b; }

// @op maximum.bool logicalOr.bool bitwiseOr.bool registers=2 instructions=1
sfpi_inline vInt logical_or(vInt a, vInt b) { return a | b; }

// @op notEqual.bool logicalXor.bool bitwiseXor.bool registers=2 instructions=1
sfpi_inline vInt logical_xor(vInt a, vInt b) { return a ^ b; }

// @op logicalNot.bool bitwiseNot.bool registers=2 instructions=2
sfpi_inline vInt logical_not(vInt x) { return x ^ 1; }

template <typename Vector>
sfpi_inline Vector where(vInt condition, Vector if_true, Vector if_false) {
  v_if (condition != 0) {
    if_false = if_true;
  }
  v_endif;
  return if_false;
}

// Only zero has 32 leading zeros.
sfpi_inline vInt is_zero(vInt x) { return shift_right(sfpi::lz(x), 5); }

sfpi_inline vInt is_nan(vFloat x) { return shift_right(bits(infinity()) - bits(magnitude(x)), 31); }

// Corrects an answer that went by bits alone: the two zeros are equal, and NaN compares false.
sfpi_inline vInt by_value(vInt answer, vFloat a, vFloat b, int if_equal) {
  const vInt largest = bits(larger(magnitude(a), magnitude(b)));
  v_if (largest == 0) {
    answer = if_equal;
  }
  v_endif;
  v_if (bits(infinity()) < largest) {
    answer = 0;
  }
  v_endif;
  return answer;
}

// @op equal.f32 registers=3 instructions=14
sfpi_inline vInt equal(vFloat a, vFloat b) { return by_value(is_zero(bits(a) ^ bits(b)), a, b, 1); }

// @op notEqual.f32 registers=3 instructions=16
sfpi_inline vInt not_equal(vFloat a, vFloat b) { return logical_not(equal(a, b)); }

// @op less.f32 registers=4 instructions=18
sfpi_inline vInt less(vFloat a, vFloat b) {
  return by_value(logical_not(is_zero(bits(smaller(a, b)) ^ bits(b))), a, b, 0);
}

// @op lessEqual.f32 registers=4 instructions=16
sfpi_inline vInt less_equal(vFloat a, vFloat b) {
  return by_value(is_zero(bits(smaller(a, b)) ^ bits(a)), a, b, 1);
}

// @op greater.f32 registers=4 instructions=18
sfpi_inline vInt greater(vFloat a, vFloat b) { return less(b, a); }

// @op greaterEqual.f32 registers=4 instructions=16
sfpi_inline vInt greater_equal(vFloat a, vFloat b) { return less_equal(b, a); }

sfpi_inline vFloat unless_nan(vFloat value, vFloat maybe_nan) {
  v_if (bits(infinity()) < bits(magnitude(maybe_nan))) {
    value = maybe_nan;
  }
  v_endif;
  return value;
}

// @op sign.f32 registers=4 instructions=11
sfpi_inline vFloat sign(vFloat x) {
  vFloat unit = copy_sign(one(), x);
  v_if (bits(magnitude(x)) == 0) {
    unit = zero();
  }
  v_endif;
  return unless_nan(unit, x);
}

// @op sign.u32 registers=2 instructions=4
sfpi_inline vInt sign_unsigned(vInt x) { return logical_not(is_zero(x)); }

// @op sign.i32 registers=3 instructions=7
sfpi_inline vInt sign(vInt x) { return sign_unsigned(x) | -shift_right(x, 31); }

// Sorting puts a NaN at one end or the other, by its sign.
// @op maximum.f32 registers=4 instructions=6
sfpi_inline vFloat maximum(vFloat a, vFloat b) {
  sort(a, b);
  return unless_nan(b, a);
}

// @op minimum.f32 registers=4 instructions=6
sfpi_inline vFloat minimum(vFloat a, vFloat b) {
  sort(a, b);
  return unless_nan(a, b);
}

// @op relu.f32 registers=4 instructions=7
sfpi_inline vFloat relu(vFloat x) { return maximum(x, vFloat(0.0f)); }

}  // namespace tenstile::math
#endif
