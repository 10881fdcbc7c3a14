// Fills in what a broadcast operand repeats. Its reader brings only the first row, or column, or element.
#pragma once

#include "compute/lanes.h"

namespace tenstile {

#ifdef TRISC_MATH
struct EitherBit {
  using Value = vInt;
  static sfpi_inline Value combine(Value a, Value b) { return a | b; }
};

[[gnu::noinline]] inline void repeat_first_column() {
#pragma GCC unroll 1
  for (uint32_t row = 0; row < kTileSide; row += 4) {
    vInt first = load<vInt>(0);
    v_if (lane_column() != 0) first = 0;
    v_endif;
    store_vectors<0, 0, 1, 8, 9>(total_of_lanes<EitherBit>(first));
    skip_vectors(row == kFaceSide - 4 ? 10 : 2);
  }
}

// Transposing four copies spreads the first row over the whole of the first.
template <uint32_t DstTile, uint32_t First>
sfpi_inline void repeat_down() {
  vInt first = load<vInt>(DstTile, First);
  vInt b = first;
  vInt c = first;
  vInt d = first;
  sfpi::subvec_transp(first, b, c, d);
  store_vectors<DstTile, First, First + 2, First + 4, First + 6>(first);
  store_vectors<DstTile, First + 16, First + 18, First + 20, First + 22>(first);
}

// For the start of a sweep. It leaves `dst_reg` where it is.
template <uint32_t DstTile>
[[gnu::noinline]] void repeat_first_row() {
  repeat_down<DstTile, 0>();
  repeat_down<DstTile, 1>();
  repeat_down<DstTile, 8>();
  repeat_down<DstTile, 9>();
}
#endif

// Whether an operand is a broadcast is an argument, so that a new shape compiles nothing.
inline bool repeats_rows(uint32_t buffer) { return (common_argument(kRepeatingRows) >> buffer & 1) != 0; }

// Loads an operand's next tile, after `prepare_loads` for its format.
[[gnu::noinline]] inline void load_operand(uint32_t buffer, uint32_t dst_tile) {
  ckernel::copy_tile(buffer, 0, dst_tile);
#ifdef TRISC_MATH
  if ((common_argument(kRepeatingColumns) >> buffer & 1) != 0) math::run_sweep(dst_tile, repeat_first_column);
#endif
}

}  // namespace tenstile
