// The card's layout: 32x32 tiles row by row, each as four 16x16 faces, each face row-major.
#pragma once

#include <cstddef>
#include <cstdint>

#include "host/dtype.h"
#include "host/threads.h"

namespace tenstile::layout {

enum class Direction { kToTiles, kFromTiles };

// A batch of row-major matrices of `dtype`, and the same padded with zeros into tiles of `stored`.
struct Tiling {
  int64_t batches, rows, columns;
  host::DType dtype, stored;

  // Throws unless the two forms have exactly these sizes, and `stored` can hold `dtype`.
  void check(int64_t row_major_bytes, int64_t tiled_bytes) const;
};

void change_layout(const Tiling& tiling, Direction direction, std::byte* row_major, std::byte* tiles,
                   const host::Threads& threads);

}  // namespace tenstile::layout
