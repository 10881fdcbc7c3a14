#include "cpu/matmul/dot_tiles.h"

#include <type_traits>

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

// As many as sum_each takes.
constexpr int kColumns = 4;

struct Bf16Pairs : Float32 {};

// The pairs' instruction is one that the build's own set lacks, so it is in assembly.
template <typename Format>
TENSTILE_INLINE Floats add_product(Floats sum, Floats a, Floats b) {
  if constexpr (!std::is_same_v<Format, Bf16Pairs>) return multiply_add(a, b, sum);
#if defined(__AVX512F__)
  asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
#endif
  return sum;
}

template <int Height, int Width, typename Format>
struct DotTile {
  const Matrix& a;
  const float* rows;
  const std::byte* const (&columns)[Width];
  Floats sums[Height][kColumns] = {};

  template <typename Filter>
  TENSTILE_INLINE void add(int64_t k, const Filter& filter) {
    TENSTILE_UNROLLED for (int column = 0; column < Width; ++column) {
      const Floats weights = filter(Format::read(columns[column] + k * Format::kBytes));
      TENSTILE_UNROLLED for (int row = 0; row < Height; ++row) {
        sums[row][column] =
            add_product<Format>(sums[row][column], filter(load(rows + row * a.row_stride + k)), weights);
      }
    }
  }

  // It calls `ask` at each step of depth.
  template <typename Ask>
  TENSTILE_INLINE void multiply(const Ask& ask) {
    const int64_t last = a.columns - kLanes;
    for (int64_t k = 0; k <= last; k += kLanes) {
      ask();
      add(k, [](Floats x) { return x; });
    }
    // The last vector overlaps the one before.
    if (const int fresh = a.columns % kLanes; fresh > 0) [[unlikely]] {
      add(last, [&](Floats x) { return select(lane_numbers() < kLanes - fresh, Floats{}, x); });
    }
  }

  TENSTILE_INLINE void write(Rows c, const int64_t (&places)[Width], Into into) const {
    TENSTILE_UNROLLED for (int row = 0; row < Height; ++row) {
      const Floats totals = sum_each(sums[row]);
      // A place may be repeated.
      float results[Width];
      TENSTILE_UNROLLED for (int column = 0; column < Width; ++column) {
        results[column] = into == Into::kOverwrite ? totals[column] : c[row][places[column]] + totals[column];
      }
      TENSTILE_UNROLLED for (int column = 0; column < Width; ++column) c[row][places[column]] =
          results[column];
    }
  }

  TENSTILE_INLINE void write_adjacent(Rows c, Into into) const {
    using Quad = float __attribute__((vector_size(kColumns * sizeof(float))));
    TENSTILE_UNROLLED for (int row = 0; row < Height; ++row) {
      const Floats totals = sum_each(sums[row]);
      Quad results{totals[0], totals[1], totals[2], totals[3]};
      if (into == Into::kAccumulate) results += Quad{c[row][0], c[row][1], c[row][2], c[row][3]};
      __builtin_memcpy(c[row], &results, sizeof(results));
    }
  }
};

// The columns that are used together are taken from far apart, so each is part of a long stream.
template <typename Format, int Streams, int MostHeight>
void dot_streams(const Matrix a, const Matrix b, Rows c) {
  constexpr int64_t kBytesAhead = Streams == 2 ? 2048 : 512;
  const int64_t pitch = b.column_stride * Format::kBytes, apart = divide_up(b.columns, Streams);
  const int64_t step = divide_up(kLanes * Format::kBytes, divide_up(a.rows, MostHeight));
  const int64_t depth = dot_depth(b.rows);
  for (int64_t first = 0; first < apart; ++first) {
    int64_t places[Streams];
    TENSTILE_UNROLLED for (int stream = 0; stream < Streams; ++stream) {
      places[stream] = least(first + stream * apart, b.columns - 1);
    }
    for (int64_t k = 0; k < b.rows; k += depth) {
      const Matrix block = a.some_columns(k, depth);
      const std::byte* columns[Streams];
      TENSTILE_UNROLLED for (int stream = 0; stream < Streams; ++stream) {
        columns[stream] = b.data + places[stream] * pitch + k * Format::kBytes;
      }
      // Several tiles share the fetching of the next columns.
      int64_t ahead = a.rows > MostHeight ? pitch : kBytesAhead;
      const auto ask = [&] {
        TENSTILE_UNROLLED for (const std::byte* column : columns) __builtin_prefetch(column + ahead);
        ahead += step;
      };
      for (int64_t row = 0; row < a.rows; row += MostHeight) {
        with_constant<MostHeight>(least(MostHeight, a.rows - row), [&]<int Height>() {
          DotTile<Height, Streams, Format> tile{block, floats_of(block) + row * a.row_stride, columns};
          tile.multiply(ask);
          tile.write(c.from(row, 0), places, k == 0 ? Into::kOverwrite : Into::kAccumulate);
        });
      }
    }
  }
}

template <typename Format>
void dot_all(const Matrix& a, const Matrix& b, Rows c) {
  // More rows than this are held up by their loads, unless four columns share them.
  constexpr int kMostThinRows = 4;
  if (a.rows <= kMostThinRows && stream_count() == 2) return dot_streams<Format, 2, kMostThinRows>(a, b, c);
  dot_streams<Format, kColumns, kDotRows>(a, b, c);
}

template <int Height, typename Format>
[[gnu::noinline]] void dot_strip(const Matrix a, const Matrix b, Rows c, Into into, Fetching& next) {
  for (int64_t first = 0; first < b.columns; first += kColumns) {
    const std::byte* columns[kColumns];
    TENSTILE_UNROLLED for (int column = 0; column < kColumns; ++column) {
      columns[column] = b.data + least(first + column, b.columns - 1) * b.column_stride * Format::kBytes;
    }
    next.ask();
    DotTile<Height, kColumns, Format> tile{a, floats_of(a), columns};
    tile.multiply([] {});
    tile.write_adjacent(c.from(0, first), into);
  }
}

}  // namespace

void multiply_by_dots(const Matrix& a, const Matrix& b, Words words, Rows c) {
  if (kHasPairs && words == Words::kBf16Pair) return dot_all<Bf16Pairs>(a, b, c);
  with_vector_format(b.dtype, [&]<typename Format>() { dot_all<Format>(a, b, c); });
}

void multiply_strip_by_dots(const Matrix& a, const Matrix& b, Words words, Rows c, Into into,
                            Fetching& next) {
  with_constant<kDotRows>(a.rows, [&]<int Height>() {
    if (kHasPairs && words == Words::kBf16Pair) return dot_strip<Height, Bf16Pairs>(a, b, c, into, next);
    dot_strip<Height, Float32>(a, b, c, into, next);
  });
}

}  // namespace tenstile::cpu::TENSTILE_ISA
