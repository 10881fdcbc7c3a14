// How a matmul is cut up, as its reader and its compute kernel both see it.
#pragma once

#include "common/walk.h"

namespace tenstile {

// In tiles. A core sums one block of the output at a time, from panels of `panel_depth` tiles along K.
struct Blocking {
  explicit Blocking(Arguments& arguments)
      : rows(arguments.next()),
        columns(arguments.next()),
        depth(arguments.next()),
        panel_depth(arguments.next()),
        left_slot(arguments.next()),
        right_slot(arguments.next()),
        right_is_transposed(arguments.next() != 0) {}

  // The tiles of a block that lie inside the output.
  Extent inside(const Walk& walk, const Tile& first) const {
    return {clipped(first.corner[0] / kTileSide, rows, tiles_in(walk.rows())),
            clipped(first.corner[1] / kTileSide, columns, tiles_in(walk.columns()))};
  }

  uint32_t rows;
  uint32_t columns;
  uint32_t depth;
  uint32_t panel_depth;
  // A panel always takes this much of its circular buffer, so that it never wraps.
  uint32_t left_slot;
  uint32_t right_slot;
  bool right_is_transposed;
};

}  // namespace tenstile
