// Rounding to whole numbers.
#pragma once

#include "math/vector.h"

#ifdef TRISC_MATH
namespace tenstile::math {

// Not named `round`, which would clash with that of today's SFPI. From 2^23 up every float is whole.
// @op round.f32 registers=4 instructions=9
sfpi_inline vFloat round_to_even(vFloat x) {
  vFloat size = magnitude(x);
  v_if (sfpi::exexp(x) < kMantissaBits) {
    size = add(add(size, 0x1p23f), -0x1p23f);
  }
  v_endif;
  return copy_sign(size, x);
}

// @op floor.f32 registers=5 instructions=17
sfpi_inline vFloat floor(vFloat x) {
  vFloat whole = round_to_even(x);
  v_if (bits(sub(x, whole)) < 0) {
    whole = sub(whole, one());
  }
  v_endif;
  return whole;
}

// @op ceil.f32 registers=5 instructions=19
sfpi_inline vFloat ceil(vFloat x) { return neg(floor(neg(x))); }

}  // namespace tenstile::math
#endif
