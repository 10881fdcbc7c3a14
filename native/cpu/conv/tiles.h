// The inner loop of a convolution: a product, one of whose matrices is never written out. Each sum is taken
// in the order of its terms, so the work can be cut anywhere without changing a bit.
#pragma once

#include "cpu/matmul/kernels.h"

namespace tenstile::cpu::TENSTILE_ISA {

// A tile of one row is this wide, so that it has enough sums to hide the latency of a multiply-add.
inline constexpr int kRowVectors = 8;
// A tile gives its fetchers a turn before each so many terms.
inline constexpr int64_t kTermsToATurn = 48;

// Where a term's two factors are, from the start of a row of scalars and from that of a column of vectors.
struct Term {
  int64_t scalar, vector;
};

// Asks for a matrix that will soon be needed, a few cache lines at each turn.
class Fetcher {
 public:
  TENSTILE_INLINE Fetcher() = default;

  // The matrix has adjacent columns. It is asked for within so many turns, if memory can keep up.
  TENSTILE_INLINE Fetcher(const Matrix& matrix, int64_t turns)
      : row_(matrix.data),
        rows_(matrix.rows),
        pitch_(matrix.row_stride * bytes_of(matrix.dtype)),
        width_(matrix.columns * bytes_of(matrix.dtype)),
        lines_(least(kMostLines, divide_up(rows_ * divide_up(width_, kCacheLine), most(1, turns)))) {}

  TENSTILE_INLINE void take_turn() {
    if (rows_ <= 0) return;
    int64_t along = along_;
    for (int64_t lines = lines_; lines > 0; --lines) {
      __builtin_prefetch(row_ + along, 0, 2);
      along += kCacheLine;
      if (along < width_) continue;
      along = 0;
      row_ += pitch_;
      --rows_;
    }
    along_ = along;
  }

 private:
  static constexpr int64_t kMostLines = 16;

  const std::byte* row_ = nullptr;
  int64_t rows_ = 0, pitch_ = 0, width_ = 0, lines_ = 0, along_ = 0;
};

// Up to kTileRows rows of sums. They are taken a tile at a time, from left to right.
struct TileRow {
  int64_t height, width;
  const float* const* vectors;
  // For each row. The offset is added to all the scalars' addresses.
  const float* const* scalars;
  float* const* sums;
  int64_t scalars_offset;
  // Null for filters of one tap, whose terms need no list. Each then has the next row of a panel, and a
  // scalar that is `scalar_step` further on.
  const Term* terms;
  int64_t scalar_step;
  int64_t depth;
  Fetcher weights, results;
};

TENSTILE_INLINE constexpr int widest_tile(int64_t height) {
  return height == 1 ? kRowVectors : kPanelVectors;
}

// How many turns each fetcher has in a TileRow of this size.
TENSTILE_INLINE int64_t turns_in(int64_t height, int64_t width, int64_t depth) {
  return divide_up(width, widest_tile(height)) * divide_up(depth, kTermsToATurn);
}

// The first row of a vector of columns, in panels that lie `pitch` floats apart.
TENSTILE_INLINE const float* vector_of_panels(const float* panels, int64_t pitch, int64_t vector) {
  return panels + vector / kPanelVectors * pitch + vector % kPanelVectors * kLanes;
}

void multiply_tiles(TileRow& tiles, Into into);

}  // namespace tenstile::cpu::TENSTILE_ISA
