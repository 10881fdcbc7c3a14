// asin, acos, atan and atan2.
#pragma once

#include "math/divide.h"
#include "math/root.h"

#ifdef TRISC_MATH
namespace tenstile::math {

// kQuarterTurns pi/2 - angle.
template <int kQuarterTurns>
sfpi_inline vFloat reflect(vFloat angle) {
  const vFloat low = sub(kQuarterTurns * coefficients::kHalfPi[1], angle);
  return add(low, kQuarterTurns * coefficients::kHalfPi[0]);
}

// asin |x| below 1/2, and acos |x| = 2 asin(sqrt((1 - |x|) / 2)) from there.
sfpi_inline vFloat nearer_angle(vFloat x) {
  const vFloat square = mad(magnitude(x), -0.5f, 0.5f);
  const vFloat root = nan_if_negative(moderate_root(square), square);
  const vFloat size = magnitude(x);
  const vInt is_far = shift_right(high_bits(0x3f000000) - bits(size), 31);
  const vFloat angle = odd_series<coefficients::kAsin>(where(is_far, root, size));
  return where(is_far, add(angle, angle), angle);
}

// @op asin.f32 registers=7 instructions=85
sfpi_inline vFloat asin(vFloat x) {
  vFloat angle = nearer_angle(x);
  v_if (bits(0.5f) < bits(magnitude(x))) {
    angle = reflect<1>(angle);
  }
  v_endif;
  return copy_sign(angle, x);
}

// @op acos.f32 registers=7 instructions=94
sfpi_inline vFloat acos(vFloat x) {
  vFloat angle = nearer_angle(x);
  v_if (bits(0.5f) >= bits(magnitude(x))) {
    angle = reflect<1>(copy_sign(angle, x));
  }
  v_elseif (bits(x) < 0) {
    angle = reflect<2>(angle);
  }
  v_endif;
  return angle;
}

// @op atan.f32 registers=6 instructions=67
sfpi_inline vFloat atan(vFloat x) {
  const vFloat size = clamped_magnitude(x, 0x1p60f);
  const vInt is_steep = shift_right(bits(one()) - bits(size), 31);
  const vFloat angle = odd_series<coefficients::kAtan>(where(is_steep, inverse(size), size));
  return copy_sign(where(is_steep, reflect<1>(angle), angle), x);
}

// @op atan2.f32 registers=6 instructions=92
sfpi_inline vFloat atan2(vFloat y, vFloat x) {
  vFloat small = magnitude(y);
  vFloat large = magnitude(x);
  sort(small, large);
  // Two infinities lie on a diagonal, one on an axis, and so do two zeros.
  v_if (bits(large) == bits(infinity())) {
    small = where(bits(small) ^ bits(large), vFloat(0.0f), vFloat(1.0f));
    large = one();
  }
  v_endif;
  v_if (exponent_field(large) == 0) {
    large = one();
  }
  v_endif;
  const vFloat down = twice_inverse_power(large);
  small = mul(small, down);
  vFloat angle = odd_series<coefficients::kAtan>(mul(inverse(mul(large, down)), small));
  v_if (bits(magnitude(x)) < bits(magnitude(y)) && exponent_field(y) != 0) {
    angle = reflect<1>(angle);
  }
  v_endif;
  v_if (bits(x) < 0) {
    angle = reflect<2>(angle);
  }
  v_endif;
  return copy_sign(angle, y);
}

}  // namespace tenstile::math
#endif
