// Products by weights that are stored `[columns, depth]`, as dot products, which need no transposing. A few
// rows read the weights where they lie. For many they are widened a cache's worth at a time, and the results
// have the same bits.
#include "cpu/matmul/dot_tiles.h"
#include "cpu/matmul/piece.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

// A block of weights takes at most half of a 512 KiB L2.
constexpr int64_t kBlockColumns = 64;
constexpr int64_t kMostColumns = 8 * kBlockColumns;
constexpr int64_t kMostRows = 48 * kDotRows;

// Up to this height, widening costs more than it saves.
constexpr int64_t kMostFewRows = 24;
constexpr int64_t kMostFewResults = kMostFewRows * 256;

template <Words Held>
void multiply_few(const Matrix& a, const Matrix& b, Rows c) {
  multiply_by_dots(a, b, Held, c);
}

template <Words Held>
void multiply_block(const Matrix& a, const Matrix& weights, const Matrix& next, Rows c, Into into,
                    Room room) {
  Matrix b = weights.transposed();
  if constexpr (Held == Words::kFloat) {
    const Rows wide = room.take(weights.rows, weights.columns + kStagger);
    copy_to_rows(weights, wide);
    b = wide.matrix(weights.rows, weights.columns).transposed();
  }
  // Strips are of much the same height, as one of a row or two would spend its time loading.
  const int64_t strips = divide_up(a.rows, kDotRows);
  Fetching fetching{next, divide_up(4 * next.columns * bytes_of(next.dtype), strips)};
  for (int64_t row = 0, strip = 0; strip < strips; ++strip) {
    const Matrix rows = a.some_rows(row, divide_up(a.rows - row, strips - strip));
    multiply_strip_by_dots(copied_unless(a.has_f32_rows(), rows, room.rest), b, Held, c.from(row, 0), into,
                           fetching);
    row += rows.rows;
  }
}

template <Words Held>
void multiply_many(const Piece& piece) {
  const Matrix &a = piece.a, weights = piece.b.transposed();
  const int64_t depth = dot_depth(a.columns);
  Room room(piece);
  const Rows sums = piece.direct.data ? piece.direct : room.take(a.rows, weights.rows + kStagger);
  const auto block_at = [&](int64_t column, int64_t k) {
    return weights.some_rows(column, kBlockColumns).some_columns(k, depth);
  };
  for (int64_t k = 0; k < a.columns; k += depth) {
    for (int64_t column = 0; column < weights.rows; column += kBlockColumns) {
      const bool is_last_column = column + kBlockColumns >= weights.rows;
      Matrix next = is_last_column ? block_at(0, k + depth) : block_at(column + kBlockColumns, k);
      // After the piece's last block comes the first of the next piece.
      if (is_last_column && k + depth >= a.columns) {
        next = block_at(0, 0);
        next.data = weights.at(weights.rows, 0);
      }
      multiply_block<Held>(a.some_columns(k, depth), block_at(column, k), next, sums.from(0, column),
                           k == 0 ? Into::kOverwrite : Into::kAccumulate, room);
    }
  }
  piece.deliver(0, a.rows, sums.data, sums.stride);
}

template <Words Held>
Method method_for(const Matrix& a, const Matrix& b) {
  if (a.rows <= kMostFewRows || b.columns < kLanes) {
    return in_place(multiply_in_place<multiply_few<Held>>, a, b, kMostFewRows,
                    round_up(kMostFewResults / least(a.rows, kMostFewRows), kPanelWidth));
  }
  const int64_t sums = least(a.rows, kMostRows) * padded(least(b.columns, kMostColumns) + kStagger);
  const int64_t floats = sums + (kBlockColumns + kDotRows) * (dot_depth(b.rows) + kStagger);
  return {multiply_many<Held>, kMostRows, kMostColumns, kDotRows, kPanelWidth, floats * 4};
}

}  // namespace

Method method_for_dots(const Matrix& a, const Matrix& b) { return method_for<Words::kFloat>(a, b); }
Method method_for_pairs(const Matrix& a, const Matrix& b) { return method_for<Words::kBf16Pair>(a, b); }

}  // namespace tenstile::cpu::TENSTILE_ISA
