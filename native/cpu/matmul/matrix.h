// One strided matrix, and how its elements become f32.
#pragma once

#include "cpu/formats.h"

namespace tenstile::cpu::TENSTILE_ISA {

inline constexpr int64_t kCacheLine = 64;

struct Matrix {
  const std::byte* data;
  DType dtype;
  int64_t rows, columns;
  // In elements.
  int64_t row_stride, column_stride;

  TENSTILE_INLINE const std::byte* at(int64_t row, int64_t column) const {
    return data + (row * row_stride + column * column_stride) * bytes_of(dtype);
  }

  // Up to `count` rows from `first`.
  TENSTILE_INLINE Matrix some_rows(int64_t first, int64_t count) const {
    return {at(first, 0), dtype, least(count, rows - first), columns, row_stride, column_stride};
  }

  TENSTILE_INLINE Matrix some_columns(int64_t first, int64_t count) const {
    return transposed().some_rows(first, count).transposed();
  }

  TENSTILE_INLINE Matrix transposed() const {
    return {data, dtype, columns, rows, column_stride, row_stride};
  }

  // Whether a row loads a vector at a time. See with_vector_format.
  TENSTILE_INLINE bool has_vector_rows() const {
    return column_stride == 1 && (dtype == DType::kF32 || dtype == DType::kBf16 || dtype == DType::kF16);
  }

  TENSTILE_INLINE bool has_f32_rows() const { return column_stride == 1 && dtype == DType::kF32; }

  TENSTILE_INLINE bool is_packable() const {
    return transposed().has_f32_rows() && column_stride == rows && Packing::fits(rows, columns);
  }
};

TENSTILE_INLINE const float* floats_of(const Matrix& a) { return reinterpret_cast<const float*>(a.data); }

TENSTILE_INLINE Matrix matrix_of(const Batches& batches, const Matrices& all, int64_t batch, int64_t rows,
                                 int64_t columns) {
  return {batches.start(all, batch), all.dtype, rows, columns, all.row_stride, all.column_stride};
}

// Rows of f32 to write to. Each has room for a whole number of vectors, and what pads it may be overwritten.
struct Rows {
  float* data;
  int64_t stride;

  TENSTILE_INLINE float* operator[](int64_t row) const { return data + row * stride; }
  TENSTILE_INLINE Rows from(int64_t row, int64_t column) const { return {(*this)[row] + column, stride}; }

  TENSTILE_INLINE Matrix matrix(int64_t rows, int64_t columns) const {
    return {reinterpret_cast<const std::byte*>(data), DType::kF32, rows, columns, stride, 1};
  }
};

TENSTILE_INLINE constexpr int64_t padded(int64_t columns) { return round_up(columns, kLanes); }

// In floats. Rows that are a power of two apart would compete for the same few cache lines.
inline constexpr int64_t kStagger = kCacheLine / sizeof(float);

// An odd number of cache lines, so that rows spread over all of a cache's sets.
TENSTILE_INLINE constexpr int64_t staggered(int64_t floats) {
  return (divide_up(floats, kStagger) | 1) * kStagger;
}

// The size, in whole vectors, of the fewest blocks of up to `largest` that make up a length.
TENSTILE_INLINE constexpr int64_t even_block(int64_t length, int64_t largest) {
  return padded(divide_up(length, divide_up(length, largest)));
}

struct Float32 {
  static constexpr int kBytes = 4;
  TENSTILE_INLINE static Floats read(const void* from) { return load(from); }
};

template <typename Visit>
TENSTILE_INLINE void with_vector_format(DType dtype, const Visit& visit) {
  if (dtype == DType::kBf16) return visit.template operator()<Bfloat16>();
  if (dtype == DType::kF16) return visit.template operator()<Float16>();
  visit.template operator()<Float32>();
}

// Fewer than kLanes elements, then zeros.
template <typename Format>
[[gnu::noinline]] Floats read_first(const std::byte* from, int64_t count) {
  std::byte whole[kLanes * Format::kBytes] = {};
  __builtin_memcpy(whole, from, count * Format::kBytes);
  return Format::read(whole);
}

// Copies a matrix of the f32 compute type, with any dtype and strides, and pads its rows with zeros.
void copy_to_rows(const Matrix& from, Rows to);

// `matrix` itself if `is_usable`, else a copy in `room`.
TENSTILE_INLINE Matrix copied_unless(bool is_usable, const Matrix& matrix, float* room) {
  if (is_usable) return matrix;
  const Rows copy{room, padded(matrix.columns)};
  copy_to_rows(matrix, copy);
  return copy.matrix(matrix.rows, matrix.columns);
}

}  // namespace tenstile::cpu::TENSTILE_ISA
