// A blocked matmul. Between panels a block's sums wait in kKept, as whole f32 values.
#pragma once

#include "api/compute/matmul.h"
#include "api/compute/pack.h"

#include "compute/tiles.h"

#include "common/blocking.h"

namespace tenstile {

struct Panel {
  // Where it is along K, and how deep, in tiles.
  uint32_t start;
  uint32_t depth;
  // The right operand's tiles lie in rows as wide as it.
  Extent block;
  // In elements, from the top of its block.
  uint32_t output_rows;
};

// Sub-blocks of one size along a side of a block: as many whole ones as fit, or else the short one at the
// end.
struct Strip {
  Strip(uint32_t from, uint32_t length, uint32_t longest)
      : first(from), side(lesser(longest, length - from)), end(length - (length - from) % side) {}

  uint32_t first;
  uint32_t side;
  uint32_t end;
};

// Each panel is summed from zero in DST, and the packer adds that to what is in L1.
class MatrixUnit {
 public:
  explicit MatrixUnit(Arguments&) {}

  static void start_block(const Blocking& blocking) {
    ckernel::cb_reserve_back(kKept, blocking.kept_slot);
    ckernel::reconfig_data_format<ckernel::SrcOrder::Reverse>(kLeft, kRight);
    ckernel::pack_reconfig_data_format(kKept);
  }

  static void add_panel(const Blocking& blocking, const Panel& panel) {
    ckernel::pack_reconfig_l1_acc(panel.start > 0);
    for (uint32_t row = 0; row < panel.block.rows;) {
      const Strip down(row, panel.block.rows, blocking.sub_block.rows);
      for (uint32_t column = 0; column < panel.block.columns;) {
        const Strip across(column, panel.block.columns, blocking.sub_block.columns);
        multiply(panel, down, across, blocking.right_is_transposed);
        column = across.end;
      }
      row = down.end;
    }
  }

  // Gives how many tiles of kKept are pushed. The sums are the first of them, row by row.
  static uint32_t end_block(const Blocking& blocking, Extent) {
    ckernel::pack_reconfig_l1_acc(0);
    ckernel::cb_push_back(kKept, blocking.kept_slot);
    return blocking.kept_slot;
  }

 private:
  [[gnu::noinline]] static void multiply(const Panel& panel, Strip down, Strip across, uint32_t transposes) {
    const uint32_t depth = panel.depth;
    const uint32_t width = panel.block.columns;
    ckernel::matmul_block_init(kLeft, kRight, transposes, across.side, down.side, depth);
    for (uint32_t row = down.first; row < down.end; row += down.side) {
      for (uint32_t column = across.first; column < across.end; column += across.side) {
        acquire_dst();
        for (uint32_t deep = 0; deep < depth; ++deep) {
          ckernel::matmul_block(kLeft, kRight, row * depth + deep, deep * width + column, 0, transposes,
                                across.side, down.side, depth);
        }
        hand_dst_to_packer();
        for (uint32_t i = 0; i < down.side; ++i) {
          for (uint32_t j = 0; j < across.side; ++j)
            ckernel::pack_tile<true>(i * across.side + j, kKept, (row + i) * width + column + j);
        }
        release_dst();
      }
    }
  }
};

inline void discard_tiles(uint32_t buffer, uint32_t count) {
  if (count == 0) return;
  ckernel::cb_wait_front(buffer, count);
  ckernel::cb_pop_front(buffer, count);
}

template <typename Unit, typename Body>
void multiply_blocks() {
  Arguments arguments;
  const Walk walk(arguments);
  const Blocking blocking(arguments);
  const Unit unit(arguments);
  ckernel::compute_kernel_hw_startup<ckernel::SrcOrder::Reverse>(kOutput, kOutput, kOutput);
  for (uint32_t index = 0; index < Walk::tiles(); index += blocking.rows * blocking.columns) {
    const Tile first = walk[index];
    const Extent block = blocking.inside(walk, first);
    unit.start_block(blocking);
    for (uint32_t done = 0; done < blocking.depth; done += blocking.panel_depth) {
      ckernel::cb_wait_front(kLeft, blocking.left_slot);
      ckernel::cb_wait_front(kRight, blocking.right_slot);
      unit.add_panel(blocking, {done, clipped(done, blocking.panel_depth, blocking.depth), block,
                                walk.rows() - first.corner[0]});
      ckernel::cb_pop_front(kLeft, blocking.left_slot);
      ckernel::cb_pop_front(kRight, blocking.right_slot);
    }
    const uint32_t pushed = unit.end_block(blocking, block);
    // The body needs all of DST, so finished sums go one at a time. It leaves these loads prepared.
    prepare_loads(kKept);
    for (uint32_t tile = 0; tile < block.rows * block.columns; ++tile) {
      acquire_dst();
      ckernel::cb_wait_front(kKept, 1);
      load_prepared(kKept, kValueTile);
      ckernel::cb_pop_front(kKept, 1);
      finish_with<Body>();
    }
    discard_tiles(kKept, pushed - block.rows * block.columns);
  }
}

template <typename Body>
void matmul() {
  multiply_blocks<MatrixUnit, Body>();
}

}  // namespace tenstile
