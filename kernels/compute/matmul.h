// A blocked matmul on the matrix unit. Between panels a block's sums wait in kKept, as whole f32 values.
#pragma once

#include "api/compute/matmul.h"

#include "compute/tiles.h"

#include "common/blocking.h"

namespace tenstile {

// Where a panel is along K, and how deep.
struct Panel {
  bool first;
  bool last;
  uint32_t depth;
};

// Adds a panel's share to `count` neighbouring tiles of one row of the block, and leaves them in DST.
[[gnu::noinline]] inline void add_products(const Blocking& blocking, Panel panel, uint32_t row,
                                           uint32_t first_column, uint32_t count) {
  acquire_dst();
  for (uint32_t tile = 0; tile < count && !panel.first; ++tile) take_tiles(kKept, tile);
  ckernel::reconfig_data_format<ckernel::SrcOrder::Reverse>(kLeft, kRight);
  ckernel::matmul_init(kLeft, kRight, blocking.right_is_transposed);
  for (uint32_t tile = 0; tile < count; ++tile) {
    for (uint32_t deep = 0; deep < panel.depth; ++deep) {
      ckernel::matmul_tiles(kLeft, kRight, row * panel.depth + deep,
                            (first_column + tile) * panel.depth + deep, tile);
    }
  }
}

inline void keep_sums(const Blocking& blocking, Panel panel, uint32_t row, uint32_t columns) {
  constexpr uint32_t kDstTiles = 4;
  for (uint32_t column = 0; column < columns; column += kDstTiles) {
    const uint32_t count = clipped(column, kDstTiles, columns);
    add_products(blocking, panel, row, column, count);
    hand_dst_to_packer();
    for (uint32_t tile = 0; tile < count; ++tile) push_tiles(kKept, tile);
    release_dst();
  }
}

// The body needs all of DST, so finished tiles go one at a time.
template <typename Body>
void finish_sums(const Blocking& blocking, Panel panel, uint32_t row, uint32_t columns) {
  for (uint32_t column = 0; column < columns; ++column) {
    add_products(blocking, panel, row, column, 1);
    finish_with<Body>();
  }
}

template <typename Body>
void multiply_block(const Blocking& blocking, Extent block) {
  for (uint32_t done = 0; done < blocking.depth; done += blocking.panel_depth) {
    const uint32_t depth = clipped(done, blocking.panel_depth, blocking.depth);
    const Panel panel{done == 0, done + depth == blocking.depth, depth};
    ckernel::cb_wait_front(kLeft, blocking.left_slot);
    ckernel::cb_wait_front(kRight, blocking.right_slot);
    for (uint32_t row = 0; row < block.rows; ++row) {
      if (panel.last) {
        finish_sums<Body>(blocking, panel, row, block.columns);
      } else {
        keep_sums(blocking, panel, row, block.columns);
      }
    }
    ckernel::cb_pop_front(kLeft, blocking.left_slot);
    ckernel::cb_pop_front(kRight, blocking.right_slot);
  }
}

template <typename Body>
void matmul() {
  Arguments arguments;
  const Walk walk(arguments);
  const Blocking blocking(arguments);
  ckernel::compute_kernel_hw_startup<ckernel::SrcOrder::Reverse>(kOutput, kOutput, kOutput);
  for (uint32_t index = 0; index < Walk::tiles(); index += blocking.rows * blocking.columns) {
    multiply_block<Body>(blocking, blocking.inside(walk, walk[index]));
  }
}

}  // namespace tenstile
