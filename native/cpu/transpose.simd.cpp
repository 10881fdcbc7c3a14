// Transposes of any shape. A side that is shorter than a vector goes a quad at a time, so every lane is used.
#include "cpu/convert.h"
#include "cpu/matmul/kernels.h"
#include "cpu/matmul/shuffle.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

// From this length on both sides, little is lost to squares that overlap.
constexpr int64_t kLeastSideForSquares = 4 * kLanes;

// Calls `visit(start)` on runs of `Run` that cover a length of at least that. The last overlaps the one
// before.
template <int Run, typename Visit>
TENSTILE_INLINE void cover(int64_t length, const Visit& visit) {
  for (int64_t start = 0; start < length - Run; start += Run) visit(start);
  visit(length - Run);
}

// These two move `Count` elements of each short line at a time. They touch `Reach` of them, in every line of
// a vector's worth but the last.

template <int Count, int Reach>
[[gnu::flatten]] void to_long_rows(const float* from, int64_t from_stride, int64_t rows, int64_t columns,
                                   Rows to) {
  cover<Count>(rows, [&](int64_t row) {
    cover<kLanes>(columns, [&](int64_t column) {
      const auto read = [&](int line) {
        const float* start = from + (column + line) * from_stride + row;
        return line < kLanes - 1 ? load_quad<Reach>(start) : load_quad<Count>(start);
      };
      Floats four[kQuad];
      TENSTILE_UNROLLED for (int i = 0; i < kQuad; ++i) {
        four[i] = join_quads([&](int quad) { return read(quad * kQuad + i); });
      }
      transpose_within_quads(four);
      TENSTILE_UNROLLED for (int i = 0; i < Count; ++i) store(to[row + i] + column, four[i]);
    });
  });
}

template <int Count, int Reach>
[[gnu::flatten]] void to_short_rows(const float* from, int64_t from_stride, int64_t rows, int64_t columns,
                                    Rows to) {
  cover<Count>(columns, [&](int64_t column) {
    cover<kLanes>(rows, [&](int64_t row) {
      Floats four[kQuad] = {};
      TENSTILE_UNROLLED for (int i = 0; i < Count; ++i) four[i] =
          load(from + (column + i) * from_stride + row);
      transpose_within_quads(four);
      float* start = to[row] + column;
      TENSTILE_UNROLLED for (int line = 0; line < kLanes; ++line, start += to.stride) {
        const Quad quad = quad_of(four[line % kQuad], line / kQuad);
        line < kLanes - 1 ? store_quad<Reach>(start, quad) : store_quad<Count>(start, quad);
      }
    });
  });
}

void in_squares(const Matrix& from, Rows to) {
  const int64_t whole = from.columns / kLanes * kLanes, last = from.columns - kLanes;
  copy_to_rows(from.some_columns(0, whole), to);
  if (whole < from.columns) copy_to_rows(from.some_columns(last, kLanes), to.from(0, last));
}

// One side is at least kLanes.
void in_vectors(const void* from, int64_t from_stride, int64_t rows, int64_t columns, Rows to) {
  const int64_t shorter = least(rows, columns);
  if (shorter >= kLeastSideForSquares)
    return in_squares({static_cast<const std::byte*>(from), DType::kF32, rows, columns, 1, from_stride}, to);
  const bool has_long_rows = rows == shorter;
  const auto move = [&]<int Count, int Reach = Count>() {
    const auto method = has_long_rows ? to_long_rows<Count, Reach> : to_short_rows<Count, Reach>;
    method(static_cast<const float*>(from), from_stride, rows, columns, to);
  };
  // Three elements take two moves. Where lines follow on, one move can run into the next line.
  if (shorter == 3 && (has_long_rows ? from_stride : to.stride) == 3) return move.operator()<3, kQuad>();
  with_constant<kQuad>(least(kQuad, shorter), move);
}

}  // namespace

void transpose_elements(int64_t bytes, const void* from, int64_t from_stride, int64_t rows, int64_t columns,
                        void* to, int64_t to_stride) {
  if (bytes == sizeof(float) && most(rows, columns) >= kLanes)
    return in_vectors(from, from_stride, rows, columns, {static_cast<float*>(to), to_stride});
  const auto* source = static_cast<const std::byte*>(from);
  auto* target = static_cast<std::byte*>(to);
  if (rows < columns) {
    for (int64_t row = 0; row < rows; ++row)
      copy_elements(bytes, source + row * bytes, from_stride, columns, target + row * to_stride * bytes, 1);
  } else {
    for (int64_t column = 0; column < columns; ++column)
      copy_elements(bytes, source + column * from_stride * bytes, 1, rows, target + column * bytes,
                    to_stride);
  }
}

}  // namespace tenstile::cpu::TENSTILE_ISA
