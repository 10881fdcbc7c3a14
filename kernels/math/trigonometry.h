// sin, cos and tan: |x| is k pi/2 + r, for a whole k and |r| near pi/4 at most.
#pragma once

#include "math/divide.h"

#ifdef TRISC_MATH
namespace tenstile::math {

struct QuarterTurns {
  vInt k;  // In its low bits.
  vFloat r;
};

// The 80 bits of 2 / pi that matter to a float: earlier ones add whole turns, and later ones too little.
// They are five digits of 12 bits, two at the top of each word, and then a tail of 20.
struct Window {
  vInt first;
  vInt second;
  vInt third;
};

constexpr int kWordStride = 24;

sfpi_inline vInt straddling(vInt word, vInt next, vInt places) {
  const vInt rest = shift(next, places - kWordStride);
  return rest | shift(word, places);
}

// For |x| from 1/2 up. Any other gives bits that mean nothing.
sfpi_inline Window window_for(vFloat x) {
  using coefficients::kTwoOverPi;
  vInt places = sfpi::exexp(x) + 1;
  vInt a = splat<vInt>(kTwoOverPi[0]);
  vInt b = splat<vInt>(kTwoOverPi[1]);
  vInt c = splat<vInt>(kTwoOverPi[2]);
  vInt d = splat<vInt>(kTwoOverPi[3]);
#pragma GCC unroll 5
  for (int next = 4; next < 9; next++) {
    v_if (places >= kWordStride) {
      places = places - kWordStride;
      a = b;
      b = c;
      c = d;
      d = splat<vInt>(kTwoOverPi[next]);
    }
    v_endif;
  }
  const vInt third = straddling(c, d, places);
  const vInt second = straddling(b, c, places);
  return {straddling(a, b, places), second, third};
}

// Where a result is exact however it is contracted, `*` and `+` take a constant with no register for it.
template <unsigned kSkipped, unsigned kWidth = 12>
sfpi_inline vFloat window_digit(vInt word, float unit) {
  if constexpr (kSkipped > 0) word = word << kSkipped;
  return nonnegative_to_float(shift_right(word, 32 - kWidth)) * unit;
}

// Adds `term` to `sum`, and leaves in `term` what the rounding took.
sfpi_inline void add_keeping_rest(vFloat& sum, vFloat& term) {
  const vFloat rounded = add(sum, term);
  term = add(sub(sum, rounded), term);
  sum = rounded;
}

// Payne and Hanek's reduction, as a long multiplication of the significand by the window. The unit cannot
// branch on its data, so every argument goes this way.
sfpi_inline QuarterTurns reduce_to_quarter_turns(vFloat x) {
  // The compiler would keep a const struct in memory, where no vector can be.
  Window window = window_for(x);
  // The halves have opposite signs, so a column's two products add up exactly. Infinity becomes NaN.
  vFloat low = mad(x, zero(), sfpi::setexp(x, kExponentBias));
  vFloat high = from_bits((bits(sfpi::setexp(x, kExponentBias)) | 0xfff) + 1);
  low = sub(low, high);
  // An argument that needs no reduction waits in `low`.
  v_if (sfpi::exexp(x) < -1) {
    high = zero();
    low = x;
  }
  v_endif;

  vFloat turns = mul(low, window_digit<0>(window.first, 0x1p13f));
  vFloat digit = window_digit<12>(window.first, 0x1p1f);
  turns = mad(high, digit, turns);
  vFloat column = mul(low, digit);
  column = mad(high, window_digit<0>(window.second, 0x1p-11f), column);
  const vFloat whole = (add(turns, column) + kRounder) + -kRounder;
  turns = add(sub(turns, whole), column);
  // There is no register for k, so it takes the place of bits that the window has no use for.
  const vInt k = shift_right(bits(whole + kRounder) << 30, 30);
  vInt second = (shift_right(window.second, 2) << 2) | k;

  column = mul(low, window_digit<0>(second, 0x1p-11f));
  column = mad(high, window_digit<12>(second, 0x1p-23f), column);
  add_keeping_rest(turns, column);
  column = mad(low, window_digit<12>(second, 0x1p-23f), column);
  column = mad(high, window_digit<0>(window.third, 0x1p-35f), column);
  add_keeping_rest(turns, column);
  column = mad(low, window_digit<0>(window.third, 0x1p-35f), column);
  digit = window_digit<12, 20>(window.third, 0x1p-55f);
  column = mad(add(high, low), digit, column);

  using coefficients::kHalfPi;
  column = mul(column, kHalfPi[0]);
  column = mad(turns, kHalfPi[1], column);
  vFloat r = mad(turns, kHalfPi[0], column);
  v_if (bits(high) == 0) {
    second = 0;
    r = low;
  }
  v_endif;
  return {second, r};
}

// sin(k pi/2 + r).
sfpi_inline vFloat sin_of_turns(vInt k, vFloat r) {
  const vFloat cosine = polynomial<coefficients::kCos>(mul(r, r));
  const vFloat sine = odd_series<coefficients::kSin>(r);
  const vInt sign = shift_right(k, 1) << 31;
  return from_bits(bits(where(k << 31, cosine, sine)) ^ sign);
}

// @op sin.f32 registers=7 instructions=215
sfpi_inline vFloat sin(vFloat x) {
  const QuarterTurns turns = reduce_to_quarter_turns(x);
  return sin_of_turns(turns.k, turns.r);
}

// @op cos.f32 registers=7 instructions=216
sfpi_inline vFloat cos(vFloat x) {
  const QuarterTurns turns = reduce_to_quarter_turns(x);
  return sin_of_turns(turns.k + 1, turns.r);
}

// @op tan.f32 registers=7 instructions=224
sfpi_inline vFloat tan(vFloat x) {
  const QuarterTurns turns = reduce_to_quarter_turns(x);
  const vFloat tangent = odd_series<coefficients::kTan>(turns.r);
  return where(turns.k << 31, inverse(neg(tangent)), tangent);
}

}  // namespace tenstile::math
#endif
