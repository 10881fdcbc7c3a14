// The vector unit as our math sees it: 8 registers of 32 lanes, raw access to DST, and one multiply-add.
//
// Three habits run through this folder. Float arithmetic is spelled `mad`, `add`, `sub` and `mul`, because
// the compiler would contract the operators as it saw fit. Conditions test bits, because float comparisons
// are wrong on special values. And as an integer comparison is a subtraction, its sides are never 2^31 apart.
#pragma once

#include "prelude/compute.h"

#ifdef TRISC_MATH
namespace tenstile::math {

using sfpi::vFloat;
using sfpi::vInt;  // Also holds u32, and bool as 0 or 1.

constexpr int kRowsPerTile = 32;
constexpr int kMantissaBits = 23;
constexpr int kExponentBias = 127;
constexpr int kSpecialExponent = 255;

template <typename Vector>
sfpi_inline Vector load(int tile, int row = 0) {
  return sfpi::reinterpret<Vector>(load_bits(kRowsPerTile * tile + row));
}

template <typename Vector>
sfpi_inline void store(int tile, Vector value, int row = 0) {
  store_bits(kRowsPerTile * tile + row, sfpi::reinterpret<vInt>(value));
}

// Moves `load` and `store` on by a row, in every tile.
sfpi_inline void next_row() { sfpi::dst_reg++; }

// Call it first in a function that splats run-time values. Wormhole's compiler looks for repeated
// instructions to replay, and crashes on many such values; but it leaves alone a function that uses the
// replay buffer itself.
sfpi_inline void start_pass() {
#ifdef __riscv_tt_wormhole
  __builtin_rvtt_ttreplay(0, 1, false, true);
  __builtin_rvtt_sfpnop();
#endif
}

// Runs a function that walks the rows of DST's tiles. Passes share this code. Give it no
// lambda: one passed by value to a function that is not inlined crashes the compiler.
template <typename Function, typename... Scalars>
[[gnu::noinline]] void run_pass(Function function, Scalars... scalars) {
  prepare_vector_unit();
  on_tile(0, function, scalars...);
}

sfpi_inline vInt bits(vFloat x) { return sfpi::reinterpret<vInt>(x); }
sfpi_inline vFloat from_bits(vInt x) { return sfpi::reinterpret<vFloat>(x); }

template <typename Vector>
sfpi_inline Vector splat(uint32_t pattern) {
  return sfpi::reinterpret<Vector>(sfpi::vUInt(pattern));
}

// A constant whose low half is zero. As a float it loads in one instruction, not two.
sfpi_inline vInt high_bits(uint32_t pattern) { return bits(vFloat(__builtin_bit_cast(float, pattern))); }

// Not by `high_bits`: under the SDK's -ffast-math, the float -0 becomes 0 in a function that has both.
sfpi_inline vInt sign_bit() { return splat<vInt>(0x80000000); }

sfpi_inline vFloat zero() { return sfpi::vConst0; }
sfpi_inline vFloat one() { return sfpi::vConst1; }
sfpi_inline vFloat infinity() { return from_bits(high_bits(0x7f800000)); }
sfpi_inline vFloat not_a_number() { return from_bits(high_bits(0x7fc00000)); }

// Only partly fused: the product keeps 27 bits, so it is exact only if its factors are short.
sfpi_inline vFloat mad(vFloat a, vFloat b, vFloat c) {
  return __builtin_rvtt_sfpmad(a.get(), b.get(), c.get(), 0);
}
sfpi_inline vFloat add(vFloat a, vFloat b) { return mad(a, one(), b); }
sfpi_inline vFloat sub(vFloat a, vFloat b) { return mad(b, sfpi::vConstNeg1, a); }
sfpi_inline vFloat mul(vFloat a, vFloat b) { return mad(a, b, zero()); }
sfpi_inline vFloat neg(vFloat x) { return -x; }

// Unlike sfpi::abs, it clears the sign of NaN too.
sfpi_inline vFloat magnitude(vFloat x) { return sfpi::setsgn(x, 0); }
sfpi_inline vFloat copy_sign(vFloat value, vFloat sign) { return sfpi::setsgn(value, sign); }

// 0 for zeros and denormals, which count as zero, and `kSpecialExponent` for infinities and NaN.
sfpi_inline vInt exponent_field(vFloat x) { return sfpi::exexp_nodebias(x); }

sfpi_inline vInt shift_right(vInt x, unsigned places) {
  return sfpi::reinterpret<vInt>(sfpi::reinterpret<sfpi::vUInt>(x) >> places);
}

// Shifts left, or right if `places` is negative. It must lie within 31 of zero.
sfpi_inline vInt shift(vInt x, vInt places) {
  return sfpi::reinterpret<vInt>(sfpi::shft(sfpi::reinterpret<sfpi::vUInt>(x), places));
}

// Never assign it under `v_if`: Wormhole's compiler then loses the value of the other lanes.
sfpi_inline vFloat nonnegative_to_float(vInt x) { return sfpi::int32_to_float(x, 0); }

// Orders by sign and magnitude: a positive NaN is largest, a negative one smallest. The compiler does not
// know that the swap overwrites its registers, and would go on using them as the arguments; so it gets
// copies.
sfpi_inline void sort(vFloat& low, vFloat& high) {
  vFloat first = sfpi::addexp(low, 0);
  vFloat second = sfpi::addexp(high, 0);
  sfpi::vec_min_max(first, second);
  low = first;
  high = second;
}

sfpi_inline vFloat larger(vFloat a, vFloat b) {
  sort(a, b);
  return b;
}

sfpi_inline vFloat smaller(vFloat a, vFloat b) {
  sort(a, b);
  return a;
}

}  // namespace tenstile::math
#endif
