// Today's SFPI, the language of the vector unit, under the names that our kernels use.
#pragma once

#ifdef TRISC_MATH
#include "sfpi.h"

// Inside `tenstile`, `sfpi::` means this namespace: the real one, with the names that it has since changed.
namespace tenstile::sfpi {

using namespace ::sfpi;

constexpr float vConst0 = 0.0f;
constexpr float vConst1 = 1.0f;
constexpr float vConstNeg1 = -1.0f;

template <typename To, typename From>
sfpi_inline To reinterpret(From value) {
  return ::sfpi::as<To>(value);
}

sfpi_inline vInt exexp_nodebias(vFloat x) { return ::sfpi::exexp(x, ::sfpi::ExponentMode::Biased); }
sfpi_inline vInt exman8(vFloat x) {
  return reinterpret<vInt>(::sfpi::exman(x, ::sfpi::MantissaMode::ImplicitOne));
}
sfpi_inline vInt exman9(vFloat x) { return reinterpret<vInt>(::sfpi::exman(x)); }
sfpi_inline vInt abs(vInt x) { return reinterpret<vInt>(::sfpi::abs(x)); }
sfpi_inline vInt lz(vInt x) { return reinterpret<vInt>(::sfpi::lz(x)); }
sfpi_inline vFloat setsgn(vFloat x, int sign) { return ::sfpi::setsgn(x, sign); }
sfpi_inline vFloat setsgn(vFloat x, vFloat sign) { return ::sfpi::copysgn(x, sign); }

// Our kernels always round to nearest.
sfpi_inline vFloat int32_to_float(vInt x, int /*rounding*/) {
  return ::sfpi::convert<vFloat>(reinterpret<::sfpi::vSMag>(x), ::sfpi::RoundMode::Nearest);
}

sfpi_inline void vec_min_max(vFloat& small, vFloat& large) {
  const auto [least, most] = ::sfpi::min_max(small, large);
  small = least;
  large = most;
}

}  // namespace tenstile::sfpi

namespace tenstile {

sfpi_inline sfpi::vInt load_bits(int row) { return ::sfpi::dst_reg[row].mode<::sfpi::DataLayout::I32>(); }
sfpi_inline void store_bits(int row, sfpi::vInt bits) {
  ::sfpi::dst_reg[row].mode<::sfpi::DataLayout::I32>() = bits;
}

}  // namespace tenstile
#endif
