// Float comparisons as IEEE 754 has them, logic, and selection.
#pragma once

#include "math/vector.h"

#ifdef TRISC_MATH
namespace tenstile::math {

sfpi_inline vInt logical_and(vInt a, vInt b) { return a & b; }
sfpi_inline vInt logical_or(vInt a, vInt b) { return a | b; }
sfpi_inline vInt logical_xor(vInt a, vInt b) { return a ^ b; }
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

sfpi_inline vInt equal(vFloat a, vFloat b) { return by_value(is_zero(bits(a) ^ bits(b)), a, b, 1); }
sfpi_inline vInt not_equal(vFloat a, vFloat b) { return logical_not(equal(a, b)); }

sfpi_inline vInt less(vFloat a, vFloat b) {
  return by_value(logical_not(is_zero(bits(smaller(a, b)) ^ bits(b))), a, b, 0);
}

sfpi_inline vInt less_equal(vFloat a, vFloat b) {
  return by_value(is_zero(bits(smaller(a, b)) ^ bits(a)), a, b, 1);
}

sfpi_inline vInt greater(vFloat a, vFloat b) { return less(b, a); }
sfpi_inline vInt greater_equal(vFloat a, vFloat b) { return less_equal(b, a); }

sfpi_inline vFloat unless_nan(vFloat value, vFloat maybe_nan) {
  v_if (bits(infinity()) < bits(magnitude(maybe_nan))) {
    value = maybe_nan;
  }
  v_endif;
  return value;
}

// Sorting puts a NaN at one end or the other, by its sign.
sfpi_inline vFloat maximum(vFloat a, vFloat b) {
  sort(a, b);
  return unless_nan(b, a);
}

sfpi_inline vFloat minimum(vFloat a, vFloat b) {
  sort(a, b);
  return unless_nan(a, b);
}

sfpi_inline vFloat relu(vFloat x) { return maximum(x, vFloat(0.0f)); }

}  // namespace tenstile::math
#endif
