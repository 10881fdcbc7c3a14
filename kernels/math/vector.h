// The vector unit as our math sees it: 8 registers of 32 lanes, raw access to DST, and one multiply-add.
//
// Three habits run through this folder. Float arithmetic is spelled `mad`, `add`, `sub` and `mul`, because
// the compiler would contract the operators as it saw fit. Conditions test bits, because float comparisons
// are wrong on special values. And as an integer comparison is a subtraction, its sides are never 2^31 apart.
//
// A routine may use 7 of the registers, and scripts/compile-kernels.js checks that. The compiler keeps the
// order of the source and cannot spill, so a value that is cheap to compute is computed again and not kept.
//
// An `@op` line makes the function below it the routine of the ops that it names. The code generator reads
// these lines: lib/backends/tenstorrent/codegen/routines.ts says what their fields mean.
#pragma once

#include <cstdint>

#include "api/compute/common.h"

#ifdef TRISC_MATH
#include "llk_math_eltwise_unary_sfpu_init.h"
#include "llk_math_eltwise_unary_sfpu_params.h"
#include "sfpi.h"

namespace tenstile::math {

using sfpi::vFloat;
using sfpi::vInt;  // Also holds u32, and bool as 0 or 1.

constexpr int kRowsPerTile = 32;
constexpr int kMantissaBits = 23;
constexpr int kExponentBias = 127;
constexpr int kSpecialExponent = 255;

// Only as a vUInt do all 32 bits pass: a vFloat loses denormals, and on Wormhole a vInt is converted.
template <typename Vector>
sfpi_inline Vector load(int tile, int row = 0) {
  const sfpi::vUInt word = sfpi::dst_reg[kRowsPerTile * tile + row];
  return sfpi::as<Vector>(word);
}

template <typename Vector>
sfpi_inline void store(int tile, Vector value, int row = 0) {
  sfpi::dst_reg[kRowsPerTile * tile + row] = sfpi::as<sfpi::vUInt>(value);
}

// Of a bf16 tile, whose unpacker fills only the low halves.
sfpi_inline vFloat load_low_half(int tile) { return sfpi::as<vFloat>(load<vInt>(tile) << 16); }

// For the packer of 16-bit integers. DST orders the bits of a float's high half otherwise, so nothing else
// can read it.
sfpi_inline void store_high_half(int tile, vFloat value) {
  sfpi::dst_reg[kRowsPerTile * tile].mode<sfpi::DataLayout::HI16>() = sfpi::as<sfpi::vUInt>(value);
}

// Moves `load` and `store` on by a row, in every tile.
sfpi_inline void next_row() { sfpi::dst_reg++; }

// Runs `body` with `dst_reg` at each vector that has some of a tile's first `rows` rows. A face is 8 vectors,
// two for each four rows, and the upper faces come first.
template <typename Body>
sfpi_inline void for_vectors_of(uint32_t rows, const Body& body) {
  constexpr uint32_t kInFace = 8;
  const bool is_tall = rows > 16;
  uint32_t length = is_tall ? kRowsPerTile : (rows + 3) / 4 * 2;
  uint32_t runs = is_tall ? 1 : 2;
#pragma GCC unroll 1
  do {
    // If the compiler knew these two, it would make a copy of the body for each case.
    asm volatile("" : "+r"(length), "+r"(runs));
    uint32_t left = length;
#pragma GCC unroll 1
    do {
      body();
      next_row();
    } while (--left > 0);
#pragma GCC unroll 1
    for (uint32_t skipped = length; skipped < kInFace; ++skipped) next_row();
  } while (--runs > 0);
}

// Calls `sweep(scalars...)` once, with `dst_reg` at the start of a DST tile, whatever ran on the unit before.
template <typename Sweep, typename... Scalars>
[[gnu::noinline]] void run_sweep(uint32_t dst_tile, const Sweep& sweep, Scalars... scalars) {
  ckernel::llk_math_eltwise_unary_sfpu_init<SfpuType::unused, DST_ACCUM_MODE>();
  _llk_math_eltwise_unary_sfpu_params_(sweep, dst_tile, ckernel::VectorMode::None, scalars...);
}

sfpi_inline vInt bits(vFloat x) { return sfpi::as<vInt>(x); }
sfpi_inline vFloat from_bits(vInt x) { return sfpi::as<vFloat>(x); }

template <typename Vector>
sfpi_inline Vector splat(uint32_t pattern) {
  return sfpi::as<Vector>(sfpi::vUInt(pattern));
}

// A constant whose low half is zero. As a float it loads in one instruction, not two.
sfpi_inline vInt high_bits(uint32_t pattern) { return bits(vFloat(__builtin_bit_cast(float, pattern))); }

sfpi_inline vInt sign_bit() { return high_bits(0x80000000); }

// These two and -1 are in registers of their own, so they cost no load.
sfpi_inline vFloat zero() { return 0.0f; }
sfpi_inline vFloat one() { return 1.0f; }
sfpi_inline vFloat infinity() { return from_bits(high_bits(0x7f800000)); }
sfpi_inline vFloat not_a_number() { return from_bits(high_bits(0x7fc00000)); }

// Only partly fused: the product keeps 27 bits, so it is exact only if its factors are short.
sfpi_inline vFloat mad(vFloat a, vFloat b, vFloat c) {
  return __builtin_rvtt_sfpmad(a.get(), b.get(), c.get(), 0);
}

// @op add.f32 registers=2 instructions=2
sfpi_inline vFloat add(vFloat a, vFloat b) { return mad(a, one(), b); }

// @op sub.f32 registers=2 instructions=2
sfpi_inline vFloat sub(vFloat a, vFloat b) { return mad(b, -1.0f, a); }

// @op mul.f32 registers=2 instructions=2
sfpi_inline vFloat mul(vFloat a, vFloat b) { return mad(a, b, zero()); }

// @op neg.f32 registers=2 instructions=1
sfpi_inline vFloat neg(vFloat x) { return -x; }

// Unlike sfpi::abs, it clears the sign of NaN too.
// @op abs.f32 registers=2 instructions=1
sfpi_inline vFloat magnitude(vFloat x) { return sfpi::setsgn(x, 0); }
sfpi_inline vFloat copy_sign(vFloat value, vFloat sign) { return sfpi::copysgn(value, sign); }

// 0 for zeros and denormals, which count as zero, and `kSpecialExponent` for infinities and NaN.
sfpi_inline vInt exponent_field(vFloat x) { return sfpi::exexp(x, sfpi::ExponentMode::Biased); }
sfpi_inline vInt fraction_field(vFloat x) { return sfpi::exman(x); }
sfpi_inline vInt significand_field(vFloat x) { return sfpi::exman(x, sfpi::MantissaMode::WithUnitBit); }

sfpi_inline vInt shift_right(vInt x, unsigned places) {
  return sfpi::as<vInt>(sfpi::as<sfpi::vUInt>(x) >> places);
}

// Shifts left, or right if `places` is negative. It must lie within 31 of zero.
sfpi_inline vInt shift(vInt x, vInt places) {
  return sfpi::as<vInt>(sfpi::shft(sfpi::as<sfpi::vUInt>(x), places));
}

sfpi_inline vFloat nonnegative_to_float(vInt x) {
  return sfpi::convert<vFloat>(sfpi::as<sfpi::vSMag>(x), sfpi::RoundMode::Nearest);
}

// These order by sign and magnitude: a positive NaN is largest, a negative one smallest.
sfpi_inline vFloat larger(vFloat a, vFloat b) { return sfpi::max(a, b); }
sfpi_inline vFloat smaller(vFloat a, vFloat b) { return sfpi::min(a, b); }

sfpi_inline void sort(vFloat& low, vFloat& high) {
  const auto [least, most] = sfpi::min_max(low, high);
  low = least;
  high = most;
}

}  // namespace tenstile::math
#endif
