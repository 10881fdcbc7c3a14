#include "cpu/matmul/matrix.h"

#include "cpu/convert.h"
#include "cpu/matmul/shuffle.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

template <typename Format>
void copy_along_rows(const Matrix from, Rows to) {
  const int64_t whole = from.columns / kLanes * kLanes;
  for (int64_t row = 0; row < from.rows; ++row) {
    const std::byte* source = from.data + row * from.row_stride * Format::kBytes;
    for (int64_t column = 0; column < whole; column += kLanes) {
      store(to[row] + column, Format::read(source + column * Format::kBytes));
    }
    if (whole == from.columns) continue;
    store(to[row] + whole, read_first<Format>(source + whole * Format::kBytes, from.columns - whole));
  }
}

// For up to kLanes columns.
template <typename Format>
void copy_down_columns(const Matrix from, Rows to) {
  const int64_t pitch = from.column_stride * Format::kBytes;
  int64_t row = 0;
  for (; row + kLanes <= from.rows; row += kLanes) {
    const std::byte* source = from.data + row * Format::kBytes;
    Floats square[kLanes];
    TENSTILE_UNROLLED for (int column = 0; column < kLanes; ++column) {
      square[column] = column < from.columns ? Format::read(source + column * pitch) : Floats{};
      __builtin_prefetch(source + (column + kLanes) * pitch);
    }
    transpose(square);
    TENSTILE_UNROLLED for (int line = 0; line < kLanes; ++line) store(to[row + line], square[line]);
  }
  for (; row < from.rows; ++row) {
    store(to[row], Floats{});
    read_elements(from.dtype, from.at(row, 0), from.column_stride, from.columns, to[row]);
  }
}

}  // namespace

void copy_to_rows(const Matrix& from, Rows to) {
  if (from.columns == 0) return;
  if (from.has_vector_rows()) {
    with_vector_format(from.dtype, [&]<typename Format>() { copy_along_rows<Format>(from, to); });
  } else if (from.transposed().has_vector_rows()) {
    with_vector_format(from.dtype, [&]<typename Format>() {
      for (int64_t column = 0; column < from.columns; column += kLanes) {
        copy_down_columns<Format>(from.some_columns(column, kLanes), to.from(0, column));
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
