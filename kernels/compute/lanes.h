// Vector-unit work that depends on where in its tile an element is.
//
// A tile is 32 vectors, eight to a face. Each holds the even or the odd columns of four rows of its face.
#pragma once

#include "compute/tiles.h"
#include "math/vector.h"

#ifdef TRISC_MATH
namespace tenstile {

using math::load;
using math::splat;
using math::store;
using sfpi::vFloat;
using sfpi::vInt;

constexpr uint32_t kSmallestNormalBits = 0x00800000;
constexpr uint32_t kOneBits = 0x3f800000;
constexpr uint32_t kInfinityBits = 0x7f800000;
constexpr uint32_t kMinusInfinityBits = 0xff800000;
constexpr uint32_t kLowestFiniteBits = 0xff7fffff;

// The row and column of a vector's first lane.
constexpr uint32_t first_row(uint32_t vector) { return vector / 16 * kFaceSide + vector % 8 / 2 * 4; }
constexpr uint32_t first_column(uint32_t vector) { return vector / 8 % 2 * kFaceSide + vector % 2; }

// Those of each lane, from there. The tile id is twice the lane's number.
sfpi_inline vInt lane_row() { return math::shift_right(sfpi::vConstTileId, 4); }
sfpi_inline vInt lane_column() { return vInt(sfpi::vConstTileId) & vInt(kFaceSide - 1); }

// The vector that has the first columns of these four rows.
constexpr uint32_t first_vector(uint32_t row) { return row / kFaceSide * 16 + row % kFaceSide / 4 * 2; }

// Negative in the lanes whose number has this bit. Bits 0 to 2 count along a row, and 3 and 4 count rows.
sfpi_inline vInt lane_bit(unsigned bit) { return vInt(sfpi::vConstTileId) << (30 - bit); }

// Moves each lane this far along its row, and the last ones round to its start.
template <int kPlaces, typename Vector>
sfpi_inline void rotate(Vector& x) {
  x = Vector(sfpi::subvec_shflror1(x));
  if constexpr (kPlaces > 1) rotate<kPlaces - 1>(x);
}

sfpi_inline void skip_vectors(uint32_t count) {
  for (uint32_t i = 0; i < count; ++i) math::next_row();
}

// Runs `body` once, with `dst_reg` at the start of a DST tile. Vectors cannot pass through a call, so all is
// inlined.
template <typename Body>
void from_first_vector(const Body& body, uint32_t dst_tile = 0) {
  math::run_sweep(dst_tile, [&]() __attribute__((flatten)) { body(); });
}

// Runs `body(vector)` with `dst_reg` at each vector of a tile in turn.
template <typename Body>
void for_each_numbered_vector(const Body& body) {
  from_first_vector([&] {
#pragma GCC unroll 1
    for (uint32_t vector = 0; vector < math::kRowsPerTile; ++vector, math::next_row()) body(vector);
  });
}

template <typename Body>
void for_each_vector(const Body& body) {
  for_each_numbered_vector([&](uint32_t) { body(); });
}

// Runs `body(shared())` at each vector, and `shared` only once.
template <typename Shared, typename Body>
void for_each_vector_with(const Shared& shared, const Body& body) {
  from_first_vector([&] {
    const auto value = shared();
#pragma GCC unroll 1
    for (uint32_t vector = 0; vector < math::kRowsPerTile; ++vector, math::next_row()) body(value);
  });
}

// Runs `body(first_row)` with vectors 0, 1, 8 and 9 of `dst_reg` on each four of a tile's first rows in turn.
template <typename Body>
sfpi_inline void down_rows(uint32_t rows, const Body& body) {
  uint32_t row = 0;
#pragma GCC unroll 1
  do {
    body(row);
    skip_vectors(row == kFaceSide - 4 ? 10 : 2);
    row += 4;
  } while (row < rows);
}

// The same as a whole sweep.
template <typename Body>
void for_each_four_rows(const Body& body, uint32_t rows = kTileSide, uint32_t dst_tile = 0) {
  from_first_vector([&] { down_rows(rows, body); }, dst_tile);
}

// Runs `body(vector)` for the four vectors of those rows.
template <typename Body>
sfpi_inline void across_rows(const Body& body) {
  body(0);
  body(1);
  body(8);
  body(9);
}

template <uint32_t DstTile>
[[gnu::noinline]] void fill_tile(uint32_t bits) {
  for_each_vector([&] { store(DstTile, splat<vInt>(bits)); });
}

template <uint32_t FirstDstTile, uint32_t Count>
void clear_tiles() {
  for_each_vector([] {
#pragma GCC unroll 4
    for (uint32_t index = 0; index < Count; ++index) store(FirstDstTile + index, math::zero());
  });
}

template <uint32_t DstTile>
void scale_value() {
  for_each_vector([] { store(kValueTile, math::mul(load<vFloat>(kValueTile), load<vFloat>(DstTile))); });
}

template <uint32_t Vector>
sfpi_inline void replace_where_negative(vInt room, vInt filler) {
  vInt value = load<vInt>(kValueTile, Vector);
  v_if (room < 0) value = filler;
  v_endif;
  store(kValueTile, value, Vector);
}

// Puts `filler` into four rows of the value tile, but for the columns from `first` to `last`.
sfpi_inline void replace_outside(vInt first, vInt last, vInt filler) {
  const vInt after_first = lane_column() - first;
  const vInt before_last = last - lane_column();
  replace_where_negative<0>(after_first | before_last, filler);
  replace_where_negative<1>((after_first + 1) | (before_last - 1), filler);
  replace_where_negative<8>((after_first + 16) | (before_last - 16), filler);
  replace_where_negative<9>((after_first + 17) | (before_last - 17), filler);
}

// Puts `filler` in place of the value tile's padding.
[[gnu::noinline]] inline void replace_padding(Extent extent, uint32_t filler) {
  if (extent.full()) return;
  for_each_four_rows([&](uint32_t row) {
    // In a row of padding the last column is negative.
    const vInt rows_left = splat<vInt>(extent.rows - 1 - row) - lane_row();
    const vInt last = splat<vInt>(extent.columns - 1) | (rows_left & splat<vInt>(0 - kTileSide));
    replace_outside(0, last, splat<vInt>(filler));
  });
}

// The folds below take an `Op` with a vector type `Value` and a commutative `combine(a, b)`.

template <typename Op, uint32_t DstTile, uint32_t... Vectors>
sfpi_inline typename Op::Value combine_vectors(typename Op::Value total) {
  ((total = Op::combine(total, load<typename Op::Value>(DstTile, Vectors))), ...);
  return total;
}

template <uint32_t DstTile, uint32_t... Vectors, typename Value>
sfpi_inline void store_vectors(Value value) {
  (store(DstTile, value, Vectors), ...);
}

// The totals of a vector's four rows, each in all lanes of its row.
template <typename Op, typename Value>
sfpi_inline Value total_of_lanes(Value total) {
#pragma GCC unroll 1
  for (uint32_t distance = 4; distance > 0; distance /= 2) {
    Value rotated = sfpi::subvec_shflror1(total);
    for (uint32_t step = 1; step < distance; ++step) rotated = Value(sfpi::subvec_shflror1(rotated));
    total = Op::combine(total, rotated);
  }
  return total;
}

// The same for the four rows of a tile at `dst_reg`.
template <typename Op, uint32_t DstTile>
sfpi_inline typename Op::Value total_of_rows() {
  return total_of_lanes<Op>(combine_vectors<Op, DstTile, 1, 8, 9>(load<typename Op::Value>(DstTile)));
}

// Leaves each row's total in all of its columns.
template <typename Op, uint32_t DstTile>
void fold_columns() {
  for_each_four_rows([](uint32_t) { store_vectors<DstTile, 0, 1, 8, 9>(total_of_rows<Op, DstTile>()); });
}

// Leaves each column's total in all of its rows.
template <typename Op, uint32_t DstTile>
void fold_rows() {
  using Value = typename Op::Value;
  from_first_vector([] {
#pragma GCC unroll 1
    for (uint32_t columns = 0; columns < 4; ++columns) {
      // Transposing four copies spreads each of their four rows over a whole vector.
      Value a = combine_vectors<Op, DstTile, 2, 4, 6, 16, 18, 20, 22>(load<Value>(DstTile));
      Value b = a;
      Value c = a;
      Value d = a;
      sfpi::subvec_transp(a, b, c, d);
      // An integer product leaves room for only one other value.
      store(DstTile, c);
      a = Op::combine(a, b);
      c = Op::combine(load<Value>(DstTile), d);
      store_vectors<DstTile, 0, 2, 4, 6, 16, 18, 20, 22>(Op::combine(a, c));
      skip_vectors(columns == 1 ? 7 : 1);
    }
  });
}

}  // namespace tenstile
#endif
