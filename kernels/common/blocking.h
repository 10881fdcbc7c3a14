// How a matmul is cut up, as its reader and its compute kernel both see it.
#pragma once

#include "common/walk.h"

namespace tenstile {

// In tiles. A core sums one block of the output at a time, from panels of `panel_depth` tiles along K.
struct Blocking {
  explicit Blocking(Arguments& arguments)
      : rows(arguments.next()),
        columns(arguments.next()),
        column_step(arguments.next()),
        depth(arguments.next()),
        panel_depth(arguments.next()),
        left_slot(arguments.next()),
        right_slot(arguments.next()),
        kept_slot(arguments.next()),
        sub_block{arguments.next(), arguments.next()},
        right_is_transposed(arguments.next() != 0) {}

  // The tiles of a block that lie inside the output.
  Extent inside(const Walk& walk, const Tile& first) const {
    const uint32_t across =
        clipped(first.corner[1] / kTileSide, columns * column_step, tiles_in(walk.columns()));
    return {clipped(first.corner[0] / kTileSide, rows, tiles_in(walk.rows())),
            (across + column_step - 1) / column_step};
  }

  uint32_t rows;
  uint32_t columns;
  // Between a block's columns: 1, or the number of banks if a core takes those that lie in one bank of DRAM.
  uint32_t column_step;
  uint32_t depth;
  uint32_t panel_depth;
  // A panel, or a block of sums, always takes this much of its circular buffer, so that it never wraps.
  uint32_t left_slot;
  uint32_t right_slot;
  uint32_t kept_slot;
  // The sums that are in DST together, and share the unpacking of their operands.
  Extent sub_block;
  bool right_is_transposed;
};

}  // namespace tenstile
