#include "cpu/matmul/matrix.h"

#include "cpu/convert.h"
#include "cpu/matmul/shuffle.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

// The processor's own prefetcher does not follow short runs that are a page or more apart.
constexpr int64_t kRowsAhead = 8;

template <typename Format>
void copy_along_rows(const Matrix from, Rows to) {
  const int64_t whole = from.columns / kLanes * kLanes;
  for (int64_t row = 0; row < from.rows; ++row) {
    const std::byte* source = from.data + row * from.row_stride * Format::kBytes;
    for (int64_t column = 0; column < whole; column += kLanes) {
      store(to[row] + column, Format::read(source + column * Format::kBytes));
      __builtin_prefetch(source + (kRowsAhead * from.row_stride + column) * Format::kBytes);
    }
    if (whole == from.columns) continue;
    store(to[row] + whole, read_first<Format>(source + whole * Format::kBytes, from.columns - whole));
  }
}

// Transposes `columns` vectors, which start `pitch` bytes apart, into `rows` rows.
template <typename Read>
TENSTILE_INLINE void copy_square(const std::byte* from, int64_t pitch, int64_t rows, int64_t columns, Rows to,
                                 const Read& read) {
  Floats square[kLanes];
  TENSTILE_UNROLLED for (int column = 0; column < kLanes; ++column) {
    square[column] = column < columns ? read(from + column * pitch) : Floats{};
  }
  transpose(square);
  TENSTILE_UNROLLED for (int row = 0; row < kLanes; ++row) {
    if (row < rows) store(to[row], square[row]);
  }
}

// For kLanes columns if `IsFull`, else for fewer.
template <typename Format, bool IsFull>
void copy_down_columns(const Matrix from, Rows to) {
  const int64_t pitch = from.column_stride * Format::kBytes, columns = IsFull ? kLanes : from.columns;
  const std::byte* source = from.data;
  int64_t row = 0;
  for (; row + kLanes <= from.rows; row += kLanes, source += kLanes * Format::kBytes) {
    copy_square(source, pitch, kLanes, columns, to.from(row, 0), [&](const std::byte* vector) {
      __builtin_prefetch(vector + kLanes * pitch);
      return Format::read(vector);
    });
  }
  const int64_t rest = from.rows - row;
  if (rest == 0) return;
  copy_square(source, pitch, rest, columns, to.from(row, 0),
              [&](const std::byte* vector) { return read_first<Format>(vector, rest); });
}

}  // namespace

void copy_to_rows(const Matrix& from, Rows to) {
  if (from.columns == 0) return;
  if (from.has_vector_rows()) {
    with_vector_format(from.dtype, [&]<typename Format>() { copy_along_rows<Format>(from, to); });
  } else if (from.transposed().has_vector_rows()) {
    with_vector_format(from.dtype, [&]<typename Format>() {
      for (int64_t column = 0; column < from.columns; column += kLanes) {
        const auto copy = column + kLanes <= from.columns ? copy_down_columns<Format, true>
                                                          : copy_down_columns<Format, false>;
        copy(from.some_columns(column, kLanes), to.from(0, column));
      }
    });
  } else {
    for (int64_t row = 0; row < from.rows; ++row) {
      store(to[row] + padded(from.columns) - kLanes, Floats{});
      read_elements(from.dtype, from.at(row, 0), from.column_stride, from.columns, to[row]);
    }
  }
}

}  // namespace tenstile::cpu::TENSTILE_ISA
