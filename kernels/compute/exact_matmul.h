// A blocked matmul on the vector unit: in true f32, or in integers that wrap.
#pragma once

#include "compute/bf16.h"
#include "compute/exact_product.h"
#include "compute/matmul.h"
#include "compute/operators.h"

namespace tenstile {

#ifdef TRISC_MATH
// A product of integers leaves no registers for the right tile's row, so each term loads its part of it.
[[gnu::noinline]] inline void add_integer_product(uint32_t rows, uint32_t depth) {
#pragma GCC unroll 1
  for (uint32_t column = 0; column < depth; ++column) {
    if (column % 4 == 0) spread_rows(column);
    for_each_four_rows([&](uint32_t row) {
      if (row >= rows) return;
      const vInt left = spread_column(column);
#pragma GCC unroll 1
      for (uint32_t part = 0; part < 4; ++part) {
        const int spread = static_cast<int>(column % 4 * 4 + part) - static_cast<int>(first_vector(row));
        const vInt term = math::mul(left, load<vInt>(kSpreadTile, spread));
        store(kValueTile, term + load<vInt>(kValueTile, vector_of_part(part)), vector_of_part(part));
      }
    });
  }
}

template <Absent kAbsent>
void add_product(F32, uint32_t rows, uint32_t depth) {
  add_exact_product<kAbsent>(rows, depth);
}

// Zero times any integer is zero, so none need be absent.
template <Absent>
void add_product(I32, uint32_t rows, uint32_t depth) {
  add_integer_product(rows, depth);
}
#endif

// It leaves out the rows and the depth that are padding, of which a thin operand has much.
template <typename Lane, Absent kAbsent>
class VectorUnit {
 public:
  explicit VectorUnit(Arguments& arguments)
      : depth_(arguments.next()), widens_left_(arguments.next() != 0), widens_right_(arguments.next() != 0) {}

  static void start_block(const Blocking&) {}

  // The factors take the rest of DST, so the sums go round kKept one at a time.
  void add_panel(const Blocking&, const Panel& panel) const {
    for (uint32_t row = 0; row < panel.block.rows; ++row) {
      for (uint32_t column = 0; column < panel.block.columns; ++column) {
        acquire_dst();
        add_products(panel, row, column);
        finish_into(kKept, kValueTile);
      }
    }
  }

  static uint32_t end_block(const Blocking&, Extent block) { return block.rows * block.columns; }

 private:
  [[gnu::noinline]] void add_products(const Panel& panel, uint32_t row, uint32_t column) const {
    if (panel.start == 0) {
      MATH((fill_tile<kValueTile>(0)));
    } else {
      take_tiles(kKept, kValueTile);
    }
    for (uint32_t deep = 0; deep < panel.depth; ++deep) {
      load_tile(kLeft, kLeftTile, row * panel.depth + deep);
      if (widens_left_) widen_tile(kLeftTile);
      load_tile(kRight, kRightTile, deep * panel.block.columns + column);
      if (widens_right_) widen_tile(kRightTile);
      MATH((add_product<kAbsent>(Lane{}, clipped(row * kTileSide, kTileSide, panel.output_rows),
                                 clipped((panel.start + deep) * kTileSide, kTileSide, depth_))));
    }
  }

  // In elements.
  uint32_t depth_;
  bool widens_left_;
  bool widens_right_;
};

template <typename Lane, Absent kAbsent, typename Body>
void exact_matmul() {
  multiply_blocks<VectorUnit<Lane, kAbsent>, Body>();
}

}  // namespace tenstile
