// Products by f32 weights that are stored `[columns, depth]`. A panel of them takes the very bytes that its
// columns did, so weights that are used again and again are packed where they lie, and never held twice.
#include "cpu/matmul/kernels.h"
#include "cpu/matmul/piece.h"
#include "cpu/products.h"
#include "host/memory.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

// A piece's rows of `a` and its sums stay in L2, while the panels pass by.
constexpr int64_t kMostColumns = 256;
constexpr int64_t kMostHeld = kMostPanelRows * 512;
// Fewer rows leave room for more depth, so that the weights are read in the order of their memory.
constexpr int64_t kMostDepth = 2048;

template <bool IsPacked>
void multiply_by_panels(const Piece& piece) {
  const Matrix &a = piece.a, &b = piece.b;
  const int64_t depth = even_block(b.rows, least(kMostDepth, kMostHeld / a.rows / kLanes * kLanes));
  Room room(piece);
  const Rows sums = piece.direct.data ? piece.direct : room.take(a.rows, b.columns + kStagger);
  const Rows copy = room.take(depth, kPanelWidth);
  // After the piece's last panel comes the first of the next piece.
  const auto panel_after = [&](int64_t k, int64_t column) {
    if (column + kPanelWidth < b.columns) return panel_at(b, k, column + kPanelWidth);
    return k + depth < b.rows ? panel_at(b, k + depth, 0) : panel_at(b, 0, b.columns);
  };

  for (int64_t k = 0; k < b.rows; k += depth) {
    const Matrix block = copied_unless(a.has_f32_rows(), a.some_columns(k, depth), room.rest);
    const Into into = k == 0 ? Into::kOverwrite : Into::kAccumulate;
    for (int64_t column = 0; column < b.columns; column += kPanelWidth) {
      if (!IsPacked) copy_to_rows(b.some_rows(k, depth).some_columns(column, kPanelWidth), copy);
      multiply_panel_before(panel_after(k, column), block, IsPacked ? panel_at(b, k, column) : copy.data,
                            sums.from(0, column), into);
    }
  }
  piece.deliver(0, a.rows, sums.data, sums.stride);
}

}  // namespace

Method method_for_weights(const Matrix& a, const Matrix& b, bool is_packed) {
  const int64_t sums = a.rows * (least(b.columns, kMostColumns) + kStagger);
  const int64_t floats = sums + least(b.rows, kMostDepth) * kPanelWidth + (a.has_f32_rows() ? 0 : kMostHeld);
  return {is_packed ? multiply_by_panels<true> : multiply_by_panels<false>,
          kMostPanelRows,
          kMostColumns,
          kTileRows,
          kPanelWidth,
          floats * 4};
}

void repack(const Packing& packing, const Threads& threads) {
  const int64_t size = packing.depth * kPanelWidth, panels = packing.columns / kPanelWidth;
  const Threads sharers(static_cast<int>(least(threads.count(), panels)));
  const host::Block copies(sharers.count() * size * 4);
  const int64_t width = packing.is_undoing ? kPanelWidth : packing.depth, height = size / width;
  sharers.for_each(panels, [&](int64_t panel, int thread) {
    const Rows copy{copies.data<float>() + thread * size, width},
        place{packing.weights + panel * size, height};
    __builtin_memcpy(copy.data, place.data, size * sizeof(float));
    copy_to_rows(copy.matrix(height, width).transposed(), place);
  });
}

}  // namespace tenstile::cpu::TENSTILE_ISA
