// The product of two tiles in true f32, on the vector unit.
#pragma once

#include "compute/lanes.h"

namespace tenstile {

constexpr uint32_t kLeftTile = 1;
constexpr uint32_t kRightTile = 2;

// An element that is skipped, whatever it would have multiplied. As a denormal, it is never the result of
// arithmetic. An element of the right tile has these bits in its high half, since it may have come as bf16.
constexpr uint32_t kAbsentBits = 1;
enum class Absent { kNever, kSkipped, kSkippedOnRight };

#ifdef TRISC_MATH
// Holds four rows of the right tile, each repeated over the rows of four vectors.
constexpr uint32_t kSpreadTile = 3;

// Four whole rows are four vectors, this far from the first.
constexpr uint32_t vector_of_part(uint32_t part) { return part / 2 * 8 + part % 2; }

inline void spread_rows(uint32_t row) {
  const uint32_t first = first_vector(row);
  from_first_vector([&] {
#pragma GCC unroll 4
    for (uint32_t part = 0; part < 4; ++part) {
      vFloat a = load<vFloat>(kRightTile, first + vector_of_part(part));
      vFloat b = a;
      vFloat c = a;
      vFloat d = a;
      sfpi::subvec_transp(a, b, c, d);
      store(kSpreadTile, a, part);
      store(kSpreadTile, b, part + 4);
      store(kSpreadTile, c, part + 8);
      store(kSpreadTile, d, part + 12);
    }
  });
}

// A column of the four rows at `dst_reg`, in all lanes of each row.
sfpi_inline vInt spread_column(uint32_t column) {
  vInt spread = load<vInt>(kLeftTile, column / kFaceSide * 8 + column % 2);
  v_if ((lane_column() ^ splat<vInt>(column & (kFaceSide - 2))) != 0) spread = 0;
  v_endif;
#pragma GCC unroll 3
  for (uint32_t distance = 1; distance < 8; distance *= 2) {
    vInt rotated = vInt(sfpi::subvec_shflror1(spread));
#pragma GCC unroll 3
    for (uint32_t step = 1; step < distance; ++step) rotated = vInt(sfpi::subvec_shflror1(rotated));
    spread = spread | rotated;
  }
  return spread;
}

template <Absent kAbsent, uint32_t Vector>
sfpi_inline void add_term(vFloat left, vFloat right) {
  if constexpr (kAbsent == Absent::kSkippedOnRight) {
    v_if ((math::shift_right(math::bits(right), 16) - kAbsentBits) != 0)
      add_term<Absent::kNever, Vector>(left, right);
    v_endif;
  } else {
    store(kValueTile, math::mad(left, right, load<vFloat>(kValueTile, Vector)), Vector);
  }
}

template <Absent kAbsent>
sfpi_inline void add_terms(vFloat left, vFloat a, vFloat b, vFloat c, vFloat d) {
  add_term<kAbsent, 0>(left, a);
  add_term<kAbsent, 1>(left, b);
  add_term<kAbsent, 8>(left, c);
  add_term<kAbsent, 9>(left, d);
}

// Adds a column of the left tile times that row of the right one, which has been spread.
template <Absent kAbsent>
void add_outer_product(uint32_t column, uint32_t rows) {
  from_first_vector([&] {
    const uint32_t first = column % 4 * 4;
    const vFloat a = load<vFloat>(kSpreadTile, first);
    const vFloat b = load<vFloat>(kSpreadTile, first + 1);
    const vFloat c = load<vFloat>(kSpreadTile, first + 2);
    const vFloat d = load<vFloat>(kSpreadTile, first + 3);
#pragma GCC unroll 1
    for (uint32_t row = 0; row < rows; row += 4) {
      const vInt left = spread_column(column);
      if constexpr (kAbsent == Absent::kSkipped) {
        v_if ((left - kAbsentBits) != 0) add_terms<kAbsent>(math::from_bits(left), a, b, c, d);
        v_endif;
      } else {
        add_terms<kAbsent>(math::from_bits(left), a, b, c, d);
      }
      skip_vectors(row == kFaceSide - 4 ? 10 : 2);
    }
  });
}

// Adds the product of the left and right tiles to the value tile. Of the left one only the first `rows` by
// `columns` count.
template <Absent kAbsent>
[[gnu::noinline]] void add_exact_product(uint32_t rows = kTileSide, uint32_t columns = kTileSide) {
#pragma GCC unroll 1
  for (uint32_t depth = 0; depth < columns; ++depth) {
    if (depth % 4 == 0) spread_rows(depth);
    add_outer_product<kAbsent>(depth, rows);
  }
}
#endif

}  // namespace tenstile
