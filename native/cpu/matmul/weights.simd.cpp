// Products by f32 weights that are stored `[columns, depth]`. A panel of them takes the very bytes that its
// columns did, so weights that are used again and again are packed where they lie, and never held twice.
#include "cpu/matmul/kernels.h"
#include "cpu/matmul/piece.h"
#include "cpu/matmul/squares.h"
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

// A few rows wait for memory, which is quickest when read as a few long streams.
constexpr int64_t kBytesAhead = 1024;

template <int Height, bool Asks>
void multiply_panels_at_once(const Matrix a, const Matrix b, Rows c) {
  constexpr int kPanels = Height == 1 && Asks ? 4 : 2;
  const auto* factors = floats_of(a);
  const int64_t apart = divide_up(b.columns / kPanelWidth, kPanels) * kPanelWidth;
  for (int64_t first = 0; first < apart; first += kPanelWidth) {
    int64_t columns[kPanels];
    const float* panels[kPanels];
    TENSTILE_UNROLLED for (int panel = 0; panel < kPanels; ++panel) {
      columns[panel] = least(first + panel * apart, b.columns - kPanelWidth);
      panels[panel] = panel_at(b, 0, columns[panel]);
    }
    Floats sums[Height][kPanels * kPanelVectors] = {};
    for (int64_t k = 0; k < b.rows; ++k) {
      TENSTILE_UNROLLED for (int vector = 0; vector < kPanels * kPanelVectors; ++vector) {
        const float* from =
            panels[vector / kPanelVectors] + k * kPanelWidth + vector % kPanelVectors * kLanes;
        if constexpr (Asks) __builtin_prefetch(from + kBytesAhead / sizeof(float));
        TENSTILE_UNROLLED for (int row = 0; row < Height; ++row) {
          sums[row][vector] =
              multiply_add(splat(factors[row * a.row_stride + k]), load(from), sums[row][vector]);
        }
      }
    }
    TENSTILE_UNROLLED for (int vector = 0; vector < kPanels * kPanelVectors; ++vector) {
      const int64_t column = columns[vector / kPanelVectors] + vector % kPanelVectors * kLanes;
      TENSTILE_UNROLLED for (int row = 0; row < Height; ++row) store(c[row] + column, sums[row][vector]);
    }
  }
}

template <bool IsPacked>
void multiply_thin(const Piece& piece) {
  Room room(piece);
  const Rows sums = room.take(piece.a.rows, piece.b.columns);
  const Matrix a = copied_unless(piece.a.has_f32_rows(), piece.a, room.rest);
  with_constant<kMostThinRows>(a.rows, [&]<int Height>() {
    if (IsPacked && gains_by_asking()) return multiply_panels_at_once<Height, true>(a, piece.b, sums);
    if (IsPacked) return multiply_panels_at_once<Height, false>(a, piece.b, sums);
    multiply_by_squares<Height>(a, piece.b, sums,
                                [](const std::byte* at) { __builtin_prefetch(at + kBytesAhead / 4); });
  });
  piece.deliver(0, a.rows, sums.data, sums.stride);
}

// A tall and deep `a` is cut into fewer rows, so that more of their depth is held. Too few would wait for
// weights.
int64_t rows_to_a_piece(const Matrix& a) {
  if (a.rows <= kMostPanelRows) return kMostPanelRows;
  const int64_t at_full_depth = kMostHeld / a.columns / kTileRows * kTileRows;
  return least(kMostPanelRows, most(kMostPanelRows / 2, at_full_depth));
}

}  // namespace

Method method_for_weights(const Matrix& a, const Matrix& b, bool is_packed) {
  if (a.rows <= kMostThinRows) {
    return {is_packed ? multiply_thin<true> : multiply_thin<false>,
            kMostThinRows,
            kMostColumns,
            1,
            kPanelWidth,
            a.rows * (kMostColumns + a.columns) * 4};
  }
  const int64_t most_rows = rows_to_a_piece(a);
  const int64_t sums = least(a.rows, most_rows) * (least(b.columns, kMostColumns) + kStagger);
  const int64_t floats = sums + least(b.rows, kMostDepth) * kPanelWidth + (a.has_f32_rows() ? 0 : kMostHeld);
  return {is_packed ? multiply_by_panels<true> : multiply_by_panels<false>,
          most_rows,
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
