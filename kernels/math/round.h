// Rounding to whole numbers.
#pragma once

#include "math/vector.h"

#ifdef TRISC_MATH
namespace tenstile::math {

// Ties go to even. From 2^23 up every float is whole.
sfpi_inline vFloat round(vFloat x) {
  vFloat size = magnitude(x);
  v_if (sfpi::exexp(x) < kMantissaBits) {
    size = add(add(size, 0x1p23f), -0x1p23f);
  }
  v_endif;
  return copy_sign(size, x);
}

sfpi_inline vFloat floor(vFloat x) {
  vFloat whole = round(x);
  v_if (bits(sub(x, whole)) < 0) {
    whole = sub(whole, one());
  }
  v_endif;
  return whole;
}

sfpi_inline vFloat ceil(vFloat x) { return neg(floor(neg(x))); }

}  // namespace tenstile::math
#endif
