#pragma once

#include "cpu/math/common.h"

namespace tenstile::cpu::TENSTILE_ISA::math {

inline constexpr float kPi = std::numbers::pi_v<float>;

// sin(x + Quarters * pi/2), for x below kReducible.
template <int Quarters>
TENSTILE_INLINE Doubles wide_sine(Doubles x) {
  constexpr double kPhase = 0.5 * Quarters;
  const Doubles rounded = multiply_add(x, splat(std::numbers::inv_pi), splat(kPhase)) + kDoubleRounder;
  const Doubles half_turns = rounded - kDoubleRounder - kPhase;
  const Doubles exact = multiply_add(half_turns, splat(-kPiParts[0]), x);
  const Doubles r = multiply_add(half_turns, splat(-kPiParts[1]), exact);
  return bit_cast<Doubles>(bit_cast<Ulongs>(odd_polynomial(r, kSin)) ^ bit_cast<Ulongs>(rounded) << 63);
}

TENSTILE_INLINE Doubles wide_tangent(Doubles x) { return wide_sine<0>(x) / wide_sine<1>(x); }

// Larger angles are rare, and need hundreds of digits of pi, which the C library has.
inline constexpr float kReducible = 0x1p24f;

template <auto Wide, typename Library>
TENSTILE_INLINE Floats periodic(Floats size, Library library) {
  Floats result = in_doubles<Wide>(size);
  if (any(size >= kReducible)) [[unlikely]] {
    for (int lane = 0; lane < kLanes; ++lane) {
      if (size[lane] >= kReducible) result[lane] = static_cast<float>(library(size[lane]));
    }
  }
  return result;
}

TENSTILE_INLINE Floats sin(Floats x) {
  return flip_sign(periodic<wide_sine<0>>(abs(x), [](double angle) { return __builtin_sin(angle); }), x);
}

TENSTILE_INLINE Floats cos(Floats x) {
  return periodic<wide_sine<1>>(abs(x), [](double angle) { return __builtin_cos(angle); });
}

TENSTILE_INLINE Floats tan(Floats x) {
  return flip_sign(periodic<wide_tangent>(abs(x), [](double angle) { return __builtin_tan(angle); }), x);
}

// asin |x| up to 1/2. From there on, where asin steepens, acos |x| by the half-angle formula.
struct Arc {
  Mask is_steep;
  Floats angle;
};

TENSTILE_INLINE Arc arc_of(Floats x) {
  const Floats size = abs(x);
  const Mask is_steep = size > 0.5f;
  const Floats angle = odd_polynomial(select(is_steep, sqrt(0.5f - 0.5f * size), size), kAsin);
  return {is_steep, select(is_steep, angle + angle, angle)};
}

TENSTILE_INLINE Floats asin(Floats x) {
  constexpr auto kRestOfRightAngle = static_cast<float>((std::numbers::pi - kPi) / 2);
  const auto [is_steep, angle] = arc_of(x);
  return copy_sign(select(is_steep, kPi / 2 - angle + kRestOfRightAngle, angle), x);
}

TENSTILE_INLINE Floats acos(Floats x) {
  const auto [is_steep, angle] = arc_of(x);
  return select(is_steep, select(x < 0.0f, kPi - angle, angle), kPi / 2 - flip_sign(angle, x));
}

TENSTILE_INLINE Floats atan(Floats x) {
  const Floats size = abs(x);
  const Mask is_steep = size > 1.0f;
  const Floats angle = odd_polynomial(select(is_steep, 1.0f / size, size), kAtan);
  return copy_sign(select(is_steep, kPi / 2 - angle, angle), x);
}

TENSTILE_INLINE Floats atan2(Floats y, Floats x) {
  const Floats rise = abs(y), run = abs(x);
  const Mask is_steep = rise > run;
  // Zero over zero is flat, and infinity over infinity is a diagonal.
  const Floats tie = select(rise == 0.0f, Floats{}, splat(1.0f));
  const Floats slope = select(is_steep, run, rise) / select(is_steep, rise, run);
  Floats angle = odd_polynomial(select(rise == run, tie, slope), kAtan);
  angle = select(is_steep, kPi / 2 - angle, angle);
  return copy_sign(select(has_sign_bit(x), kPi - angle, angle), y);
}

}  // namespace tenstile::cpu::TENSTILE_ISA::math
