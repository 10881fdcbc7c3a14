// Products in f32. With few rows `b` is read where it lies, and with many it is copied a
// cache's worth at a time, at a cost that the rows share.
#include "cpu/matmul/kernels.h"
#include "cpu/matmul/piece.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

// Up to this depth the sums across lanes that end dot products still cost many rows a third of their time. So
// f32 goes without them, unless it is too large for L2, where a few rows would lose as much.
constexpr int64_t kMostShallowDepth = 64, kMostShallowSize = 1 << 17;

// The packed block of `b` takes half of a 512 KiB L2, and a tile's rows of `a` stay in L1.
constexpr int64_t kPackedDepth = 512;
constexpr int64_t kPackedColumns = 128;
constexpr int64_t kPackedRows = 170 * kTileRows;
// The kernel's body runs on this many rows at a time.
constexpr int64_t kStripRows = 4 * kTileRows;

void stream_rows(const Matrix& a, const Matrix& b, Rows c) { multiply_by_rows(a, b, c, Into::kOverwrite); }

void multiply_strip(const Matrix& a, const float* panels, int64_t columns, Rows c, Into into) {
  const EvenTiles tiles(a.rows);
  for (int64_t row = 0, tile = 0; tile < tiles.count; row += tiles.height(tile++)) {
    const Matrix rows = a.some_rows(row, tiles.height(tile));
    for (int64_t column = 0; column < columns; column += kPanelWidth) {
      const int64_t width = least(kPanelWidth, columns - column);
      multiply_panel(rows, panels + column * a.columns, width, c.from(row, column), into);
    }
  }
}

// Partial sums must wait for the next block of depth. With only one block, each strip reuses the same rows.
int64_t rows_of_sums(const Matrix& a) {
  return least(a.rows, a.columns > kPackedDepth ? kPackedRows : kStripRows);
}

void multiply_in_blocks(const Piece& piece) {
  const Matrix &a = piece.a, &b = piece.b;
  const int64_t depth = even_block(b.rows, kPackedDepth),
                kept_rows = piece.direct.data ? a.rows : rows_of_sums(a);
  Room room(piece);
  float* panels = room.take(depth, round_up(b.columns, kPanelWidth)).data;
  const Rows sums = piece.direct.data ? piece.direct : room.take(kept_rows, b.columns);

  for (int64_t k = 0; k < b.rows; k += depth) {
    pack_panels(b.some_rows(k, depth), panels);
    for (int64_t row = 0; row < a.rows; row += kStripRows) {
      const Matrix strip = a.some_rows(row, kStripRows).some_columns(k, depth);
      const Rows c = sums.from(row % kept_rows, 0);
      multiply_strip(copied_unless(a.has_f32_rows(), strip, room.rest), panels, b.columns, c,
                     k == 0 ? Into::kOverwrite : Into::kAccumulate);
      if (k + depth >= b.rows) piece.deliver(row, strip.rows, c.data, c.stride);
    }
  }
}

Method in_blocks(const Matrix& a, const Matrix& b) {
  const int64_t depth = even_block(b.rows, kPackedDepth),
                columns = least(kPackedColumns, round_up(b.columns, kPanelWidth));
  const int64_t floats = (depth + rows_of_sums(a)) * columns + kStripRows * depth;
  return {multiply_in_blocks, kPackedRows, kPackedColumns, kTileRows, kPanelWidth, floats * 4};
}

bool is_shallow(const Matrix& b) {
  return b.transposed().has_f32_rows() && b.rows <= kMostShallowDepth && b.rows % kLanes == 0 &&
         b.columns >= kLanes && b.rows * b.columns <= kMostShallowSize;
}

}  // namespace

void pack_panels(const Matrix& b, float* panels) {
  // Either way, `b` is read nearly in the order of its memory.
  const int64_t band = b.column_stride == 1 ? 8 : b.rows;
  for (int64_t k = 0; k < b.rows; k += band) {
    for (int64_t column = 0; column < b.columns; column += kPanelWidth) {
      const Rows panel{panels + column * b.rows, kPanelWidth};
      copy_to_rows(b.some_rows(k, band).some_columns(column, kPanelWidth), panel.from(k, 0));
    }
  }
}

Method method_for_f32(const Matrix& a, const Matrix& b, bool is_packed) {
  if (is_packed) return method_for_weights(a, b, true);
  // For a `b` that is stored `[columns, depth]`, the order of a sum depends on `b` alone. So a row's result
  // has the same bits among any others, and a generation the same text in any batch.
  if (b.is_packable()) return a.rows <= kMostPanelRows ? method_for_weights(a, b, false) : in_blocks(a, b);
  if (is_shallow(b)) return a.rows <= kMostThinRows ? method_for_weights(a, b, false) : in_blocks(a, b);
  if (suits_dots(b)) return method_for_dots(a, b);
  if (a.rows <= kMostStreamedRows && b.has_vector_rows() && !b.transposed().has_vector_rows()) {
    return in_place(multiply_in_place<stream_rows>, a, b, kMostStreamedRows,
                    round_up(kStreamedSums / a.rows, kPanelWidth));
  }
  return in_blocks(a, b);
}

}  // namespace tenstile::cpu::TENSTILE_ISA
