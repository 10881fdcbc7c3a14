// sin, cos and tan: |x| is k pi/2 + r, for a whole k and |r| near pi/4 at most. From 2^20 up they give NaN.
#pragma once

#include "math/divide.h"

#ifdef TRISC_MATH
namespace tenstile::math {

constexpr int kTrigonometryExponentLimit = 20;

struct QuarterTurns {
  vInt k;  // In its low bits.
  vFloat r;
};

// k has 20 bits. Split in two, its products with the parts of pi/2 are exact, and so are the sums that
// cancel.
sfpi_inline QuarterTurns reduce_to_quarter_turns(vFloat x) {
  using coefficients::kHalfPiParts;
  vFloat r = x;
  v_if (sfpi::exexp(x) >= kTrigonometryExponentLimit) {
    r = not_a_number();
  }
  v_endif;
  const vFloat rounded = mad(r, coefficients::kTwoOverPi, kRounder);
  const vFloat k = add(rounded, -kRounder);
  const vFloat k_high = add(add(k, 1024 * kRounder), -1024 * kRounder);
  const vFloat k_low = sub(k, k_high);
#pragma GCC unroll 3
  for (int index = 0; index < 3; index++) {
    const vFloat part = -kHalfPiParts[index];
    r = mad(k_low, part, mad(k_high, part, r));
  }
  return {bits(rounded), mad(k, -kHalfPiParts[3], r)};
}

// sin(k pi/2 + r).
sfpi_inline vFloat sin_of_turns(vInt k, vFloat r) {
  const vFloat cosine = polynomial<coefficients::kCos>(mul(r, r));
  const vFloat sine = odd_series<coefficients::kSin>(r);
  const vInt sign = shift_right(k, 1) << 31;
  return from_bits(bits(where(k << 31, cosine, sine)) ^ sign);
}

sfpi_inline vFloat sin(vFloat x) {
  const QuarterTurns turns = reduce_to_quarter_turns(x);
  return sin_of_turns(turns.k, turns.r);
}

sfpi_inline vFloat cos(vFloat x) {
  const QuarterTurns turns = reduce_to_quarter_turns(x);
  return sin_of_turns(turns.k + 1, turns.r);
}

sfpi_inline vFloat tan(vFloat x) {
  const QuarterTurns turns = reduce_to_quarter_turns(x);
  const vFloat tangent = odd_series<coefficients::kTan>(turns.r);
  return where(turns.k << 31, inverse(neg(tangent)), tangent);
}

}  // namespace tenstile::math
#endif
