#include "cpu/matmul/kernels.h"

#include "cpu/matmul/shuffle.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

TENSTILE_INLINE const float* floats_of(const Matrix& a) { return reinterpret_cast<const float*>(a.data); }

// Calls `visit.operator()<count>()`, for a count from 1 to Most.
template <int Most, typename Visit>
TENSTILE_INLINE void with_constant(int64_t count, const Visit& visit) {
  if (count == Most) return visit.template operator()<Most>();
  if constexpr (Most > 1) with_constant<Most - 1>(count, visit);
}

template <int Height, int Vectors>
[[gnu::noinline]] void multiply_tile(const float* a, const Matrix& layout, const float* panel, Rows c,
                                     Into into) {
  Floats sums[Height][Vectors];
  TENSTILE_UNROLLED for (int row = 0; row < Height; ++row) {
    TENSTILE_UNROLLED for (int vector = 0; vector < Vectors; ++vector) {
      sums[row][vector] = into == Into::kAccumulate ? load(c[row] + vector * kLanes) : Floats{};
    }
    __builtin_prefetch(c[row] + Vectors * kLanes, 1);
  }
  const int64_t row_stride = layout.row_stride, step = layout.column_stride;
#pragma GCC unroll 2
  for (const float* end = panel + layout.columns * kPanelWidth; panel != end;
       panel += kPanelWidth, a += step) {
    TENSTILE_UNROLLED for (int row = 0; row < Height; ++row) {
      const Floats factor = splat(a[row * row_stride]);
      TENSTILE_UNROLLED for (int vector = 0; vector < Vectors; ++vector) {
        sums[row][vector] = multiply_add(factor, load(panel + vector * kLanes), sums[row][vector]);
      }
    }
  }
  TENSTILE_UNROLLED for (int row = 0; row < Height; ++row) {
    TENSTILE_UNROLLED for (int vector = 0; vector < Vectors; ++vector) {
      store(c[row] + vector * kLanes, sums[row][vector]);
    }
  }
}

constexpr int kDotRows = kRegisters * 3 / 16;
constexpr int kDotColumns = 4;

// Asks for memory a little at a time, so that it arrives while the arithmetic goes on.
struct Lookahead {
  const std::byte* next;
  int64_t step;

  template <int Bytes>
  TENSTILE_INLINE void advance() {
    TENSTILE_UNROLLED for (int line = 0; line < Bytes; line += kCacheLine) __builtin_prefetch(next + line);
    next += step;
  }
};

template <int Height, typename Format>
[[gnu::noinline]] Lookahead dot_tile(const float* a, const Matrix& layout,
                                     const std::byte* const (&columns)[kDotColumns], float* c,
                                     int64_t c_stride, Lookahead lookahead) {
  Floats sums[Height][kDotColumns] = {};
  const int64_t depth = layout.columns, stride = layout.row_stride;
  int64_t k = 0;
  for (; k + kLanes <= depth; k += kLanes) {
    lookahead.advance<kDotColumns * kLanes * Format::kBytes>();
    TENSTILE_UNROLLED for (int column = 0; column < kDotColumns; ++column) {
      const Floats weights = Format::read(columns[column] + k * Format::kBytes);
      TENSTILE_UNROLLED for (int row = 0; row < Height; ++row) {
        sums[row][column] = multiply_add(load(a + row * stride + k), weights, sums[row][column]);
      }
    }
  }
  TENSTILE_UNROLLED for (int row = 0; row < Height; ++row) store(c + row * c_stride, sum_each(sums[row]));
  return lookahead;
}

// Adds the last few terms, which do not fill a vector.
template <typename Format>
void add_dot_tails(const Matrix& a, const Matrix& b, Rows c) {
  for (int64_t column = 0; column < b.columns; ++column) {
    const Floats weights = read_first<Format>(b.at(0, column), b.rows);
    for (int64_t row = 0; row < a.rows; ++row) {
      c[row][column] += sum_lanes(read_first<Float32>(a.at(row, 0), b.rows) * weights);
    }
  }
}

template <typename Format>
void dot_all(const Matrix& a, const Matrix& b, Rows c) {
  const int64_t pitch = b.column_stride * Format::kBytes;
  const int64_t step = kDotColumns * kLanes * Format::kBytes / divide_up(a.rows, kDotRows);
  for (int64_t first = 0; first < b.columns; first += kDotColumns) {
    const std::byte* columns[kDotColumns];
    TENSTILE_UNROLLED for (int column = 0; column < kDotColumns; ++column) {
      columns[column] = b.data + least(first + column, b.columns - 1) * pitch;
    }
    Lookahead lookahead{columns[0] + kDotColumns * pitch, step};
    for (int64_t row = 0; row < a.rows; row += kDotRows) {
      with_constant<kDotRows>(least(kDotRows, a.rows - row), [&]<int Height>() {
        const float* rows = floats_of(a) + row * a.row_stride;
        lookahead = dot_tile<Height, Format>(rows, a, columns, c[row] + first, c.stride, lookahead);
      });
    }
  }
  const int64_t whole = b.rows / kLanes * kLanes;
  if (whole < b.rows) add_dot_tails<Format>(a.some_columns(whole, kLanes), b.some_rows(whole, kLanes), c);
}

template <int Depth>
TENSTILE_INLINE void add_terms(const Matrix& a, const Floats (&weights)[Depth], Rows c) {
  for (int64_t row = 0; row < a.rows; ++row) {
    const float* factors = floats_of(a) + row * a.row_stride;
    Floats sum = load(c[row]);
    TENSTILE_UNROLLED for (int k = 0; k < Depth; ++k) sum = multiply_add(splat(factors[k]), weights[k], sum);
    store(c[row], sum);
  }
}

// Adds the share of `Depth` rows of `b`.
template <int Depth, typename Format>
void add_rows(const Matrix a, const Matrix b, Rows c) {
  const int64_t pitch = b.row_stride * Format::kBytes;
  Floats weights[Depth];
  int64_t column = 0;
  for (; column + kLanes <= b.columns; column += kLanes) {
    const std::byte* source = b.data + column * Format::kBytes;
    TENSTILE_UNROLLED for (int k = 0; k < Depth; ++k) {
      weights[k] = Format::read(source + k * pitch);
      __builtin_prefetch(source + (k + Depth) * pitch);
    }
    add_terms(a, weights, c.from(0, column));
  }
  if (column == b.columns) return;
  Floats last[Depth];
  for (int k = 0; k < Depth; ++k) last[k] = read_first<Format>(b.at(k, column), b.columns - column);
  add_terms(a, last, c.from(0, column));
}

}  // namespace

void multiply_panel(const Matrix& a, const float* panel, int64_t columns, Rows c, Into into) {
  with_constant<kPanelVectors>(divide_up(columns, kLanes), [&]<int Vectors>() {
    for (int64_t row = 0; row < a.rows; row += kTileRows) {
      with_constant<kTileRows>(least(kTileRows, a.rows - row), [&]<int Height>() {
        multiply_tile<Height, Vectors>(floats_of(a) + row * a.row_stride, a, panel, c.from(row, 0), into);
      });
    }
  });
}

void multiply_by_dots(const Matrix& a, const Matrix& b, Rows c) {
  with_vector_format(b.dtype, [&]<typename Format>() { dot_all<Format>(a, b, c); });
}

void multiply_by_rows(const Matrix& a, const Matrix& b, Rows c, Into into) {
  constexpr int kAtOnce = 4;
  for (int64_t row = 0; into == Into::kOverwrite && row < a.rows; ++row) {
    __builtin_memset(c[row], 0, padded(b.columns) * sizeof(float));
  }
  with_vector_format(b.dtype, [&]<typename Format>() {
    int64_t k = 0;
    for (; k + kAtOnce <= b.rows; k += kAtOnce) {
      add_rows<kAtOnce, Format>(a.some_columns(k, kAtOnce), b.some_rows(k, kAtOnce), c);
    }
    for (; k < b.rows; ++k) add_rows<1, Format>(a.some_columns(k, 1), b.some_rows(k, 1), c);
  });
}

}  // namespace tenstile::cpu::TENSTILE_ISA
