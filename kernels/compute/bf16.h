// The unpacker and the packer both turn a bf16 NaN into an infinity. So a bf16 tile passes them as 32-bit
// words, two elements to each, in the first half of an f32 tile, and changes width on the vector unit.
//
// A group is eight rows of a face. As words it is two vectors, of the even words and of the odd ones, with
// two of its rows in each of theirs. As f32 it is four: the even and the odd columns of four rows, twice.
#pragma once

#include "compute/lanes.h"

namespace tenstile {

// If all of a kernel's tiles are bf16 and no element meets its neighbours, any order of them will do.
enum class Order { kKept, kAny };

#ifdef TRISC_MATH
constexpr int kGroups = 8;
constexpr int kGroupVectors = 4;

// Negative in the lanes whose number has this bit. Bits 0 to 2 count along a row, and 3 and 4 count rows.
sfpi_inline vInt lane_bit(unsigned bit) { return vInt(sfpi::vConstTileId) << (30 - bit); }

template <int kPlaces>
sfpi_inline void rotate(vInt& x) {
  x = vInt(sfpi::subvec_shflror1(x));
  if constexpr (kPlaces > 1) rotate<kPlaces - 1>(x);
}

sfpi_inline void swap_where_negative(vInt sign, vInt& a, vInt& b) {
  v_if (sign < 0) {
    a = a ^ b;
    b = a ^ b;
    a = a ^ b;
  }
  v_endif;
}

sfpi_inline void store_either(int vector, vInt sign, vInt if_negative, vInt otherwise) {
  v_if (sign < 0) otherwise = if_negative;
  v_endif;
  store(0, otherwise, vector);
}

// These four change the first two vectors of the group at `dst_reg`.

// From even and odd words to even and odd rows. Each swap trades a bit of the lane's number for the choice
// of vector, and the rotations come to a full turn.
sfpi_inline void part_rows() {
  vInt even = load<vInt>(0, 0);
  vInt odd = load<vInt>(0, 1);
  rotate<1>(odd);
  swap_where_negative(lane_bit(0), even, odd);
  rotate<1>(odd);
  swap_where_negative(lane_bit(1), even, odd);
  rotate<2>(odd);
  swap_where_negative(lane_bit(2), even, odd);
  rotate<4>(odd);
  store(0, even, 0);
  store(0, odd, 1);
}

sfpi_inline void join_rows() {
  vInt even = load<vInt>(0, 0);
  vInt odd = load<vInt>(0, 1);
  rotate<4>(even);
  swap_where_negative(~lane_bit(2), even, odd);
  rotate<2>(even);
  swap_where_negative(~lane_bit(1), even, odd);
  rotate<1>(even);
  swap_where_negative(~lane_bit(0), even, odd);
  rotate<1>(even);
  store(0, even, 0);
  store(0, odd, 1);
}

// From even and odd rows to the upper four and the lower four.
sfpi_inline void interleave_rows() {
  vInt a = load<vInt>(0, 0);
  vInt b = load<vInt>(0, 1);
  vInt c = load<vInt>(0, 0);
  vInt d = load<vInt>(0, 1);
  sfpi::subvec_transp(a, b, c, d);
  store_either(0, lane_bit(4), b, a);
  store_either(1, lane_bit(4), d, c);
}

sfpi_inline void deinterleave_rows() {
  vInt a = load<vInt>(0, 0);
  vInt b = load<vInt>(0, 0);
  vInt c = load<vInt>(0, 1);
  vInt d = load<vInt>(0, 1);
  sfpi::subvec_transp(a, b, c, d);
  store_either(0, lane_bit(3), c, a);
  store_either(1, lane_bit(3), d, b);
}

// Moves each group's words to its own first vectors, last group first.
template <int kGroup = kGroups - 1>
sfpi_inline void spread_groups() {
  store(0, load<vInt>(0, 2 * kGroup), kGroupVectors * kGroup);
  store(0, load<vInt>(0, 2 * kGroup + 1), kGroupVectors * kGroup + 1);
  if constexpr (kGroup > 1) spread_groups<kGroup - 1>();
}

template <int kGroup = 1>
sfpi_inline void close_up_groups() {
  store(0, load<vInt>(0, kGroupVectors * kGroup), 2 * kGroup);
  store(0, load<vInt>(0, kGroupVectors * kGroup + 1), 2 * kGroup + 1);
  if constexpr (kGroup + 1 < kGroups) close_up_groups<kGroup + 1>();
}

template <int kHalf>
sfpi_inline void split_words() {
  const vInt words = load<vInt>(0, kHalf);
  store(0, words & math::high_bits(0xffff0000), 2 * kHalf + 1);
  store(0, words << 16, 2 * kHalf);
}

template <int kHalf>
sfpi_inline void make_words() {
  const vInt high = load<vInt>(0, 2 * kHalf + 1) & math::high_bits(0xffff0000);
  store(0, high | math::shift_right(load<vInt>(0, 2 * kHalf), 16), kHalf);
}

template <Order kOrder>
[[gnu::noinline]] void widen_groups() {
  spread_groups();
#pragma GCC unroll 1
  for (int group = 0; group < kGroups; ++group, skip_vectors(kGroupVectors)) {
    if constexpr (kOrder == Order::kKept) {
      part_rows();
      interleave_rows();
    }
    split_words<1>();
    split_words<0>();
  }
}

template <Order kOrder>
[[gnu::noinline]] void narrow_groups() {
#pragma GCC unroll 1
  for (int group = 0; group < kGroups; ++group, skip_vectors(kGroupVectors)) {
    make_words<0>();
    make_words<1>();
    if constexpr (kOrder == Order::kKept) {
      deinterleave_rows();
      join_rows();
    }
  }
}

[[gnu::noinline]] inline void close_up() { close_up_groups(); }
#endif

// Makes a bf16 tile that has just been loaded into f32.
template <Order kOrder>
void widen_tile([[maybe_unused]] uint32_t dst_tile) {
  MATH((math::run_pass(dst_tile, widen_groups<kOrder>)));
}

// The values have been rounded already.
template <Order kOrder>
void narrow_tile([[maybe_unused]] uint32_t dst_tile) {
  MATH((math::run_pass(dst_tile, narrow_groups<kOrder>)));
  MATH((math::run_pass(dst_tile, close_up)));
}

}  // namespace tenstile
