// The unpacker and the packer both turn a bf16 NaN into an infinity. So a bf16 tile passes them as 16-bit
// integers, which keep every bit, and the vector unit moves each to the half of its word where it is wanted.
// Generated code does that as it reads and writes.
#pragma once

#include "compute/lanes.h"

namespace tenstile {

#ifdef TRISC_MATH
[[gnu::noinline]] inline void shift_to_high_halves() {
#pragma GCC unroll 8
  for (int vector = 0; vector < math::kRowsPerTile; ++vector, math::next_row())
    store(0, math::load_low_half(0));
}
#endif

// Makes a bf16 tile that has just been loaded into f32.
inline void widen_tile([[maybe_unused]] uint32_t dst_tile) {
  MATH((math::run_sweep(dst_tile, shift_to_high_halves)));
}

}  // namespace tenstile
