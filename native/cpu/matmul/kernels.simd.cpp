#include "cpu/matmul/kernels.h"

#include "cpu/matmul/shuffle.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

TENSTILE_INLINE const float* floats_of(const Matrix& a) { return reinterpret_cast<const float*>(a.data); }

// A core that runs two threads is short of everything but multipliers. So where `a` has adjacent columns, a
// tile takes this many steps of depth in a turn of its loop.
constexpr int kSteps = 4;

// What a tile asks for at each turn.
struct Nothing {
  TENSTILE_INLINE void ask() {}
};

// Two streams, which memory serves quicker than one.
template <int Lines>
struct TwoStreams {
  const std::byte* next;
  int64_t apart, step;

  TENSTILE_INLINE void ask() {
    TENSTILE_UNROLLED for (int line = 0; line < Lines; ++line) {
      __builtin_prefetch(next + line * kCacheLine, 0, 2);
      __builtin_prefetch(next + line * kCacheLine + apart, 0, 2);
    }
    next += step;
  }
};

template <int Height, int Vectors, int Steps, typename Ahead>
[[gnu::noinline]] void multiply_tile(const float* a, const Matrix& layout, const float* panel, Rows c,
                                     Into into, Ahead ahead) {
  Floats sums[Height][Vectors];
  TENSTILE_UNROLLED for (int row = 0; row < Height; ++row) {
    TENSTILE_UNROLLED for (int vector = 0; vector < Vectors; ++vector) {
      sums[row][vector] = into == Into::kAccumulate ? load(c[row] + vector * kLanes) : Floats{};
    }
    __builtin_prefetch(c[row] + Vectors * kLanes, 1);
  }
  const float* rows[Height];
  TENSTILE_UNROLLED for (int row = 0; row < Height; ++row) rows[row] = opaque(a + row * layout.row_stride);
  const int64_t step = Steps == 1 ? layout.column_stride : Steps;
  const float* const end = panel + layout.columns * kPanelWidth;
  for (int64_t at = 0; panel != end; panel += Steps * kPanelWidth, at = opaque(at + step)) {
    ahead.ask();
    TENSTILE_UNROLLED for (int k = 0; k < Steps; ++k) {
      Floats weights[Vectors];
      TENSTILE_UNROLLED for (int v = 0; v < Vectors; ++v) weights[v] =
          load(panel + k * kPanelWidth + v * kLanes);
      TENSTILE_UNROLLED for (int row = 0; row < Height; ++row)
          add_products(sums[row], splat(rows[row][at + k]), weights);
    }
  }
  TENSTILE_UNROLLED for (int row = 0; row < Height; ++row) {
    TENSTILE_UNROLLED for (int vector = 0; vector < Vectors; ++vector) {
      store(c[row] + vector * kLanes, sums[row][vector]);
    }
  }
}

// Memory is quickest when read as a few long streams. So the rows or columns of `b` that are used together
// are taken from far apart.
constexpr int kStreams = 4;
constexpr int64_t kBytesAhead = 512;

template <int Height, typename Format>
struct DotTile {
  const Matrix& a;
  const float* rows;
  const std::byte* const (&columns)[kStreams];
  Floats sums[Height][kStreams] = {};

  template <typename Filter>
  TENSTILE_INLINE void add(int64_t k, const Filter& filter) {
    TENSTILE_UNROLLED for (int column = 0; column < kStreams; ++column) {
      const Floats weights = filter(Format::read(columns[column] + k * Format::kBytes));
      TENSTILE_UNROLLED for (int row = 0; row < Height; ++row) {
        sums[row][column] =
            multiply_add(filter(load(rows + row * a.row_stride + k)), weights, sums[row][column]);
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

  TENSTILE_INLINE void write(Rows c, const int64_t (&places)[kStreams], Into into) const {
    TENSTILE_UNROLLED for (int row = 0; row < Height; ++row) {
      const Floats totals = sum_each(sums[row]);
      // A place may be repeated.
      float results[kStreams];
      TENSTILE_UNROLLED for (int column = 0; column < kStreams; ++column) {
        results[column] = into == Into::kOverwrite ? totals[column] : c[row][places[column]] + totals[column];
      }
      TENSTILE_UNROLLED for (int column = 0; column < kStreams; ++column) c[row][places[column]] =
          results[column];
    }
  }

  TENSTILE_INLINE void write_adjacent(Rows c, Into into) const {
    using Quad = float __attribute__((vector_size(kStreams * sizeof(float))));
    TENSTILE_UNROLLED for (int row = 0; row < Height; ++row) {
      const Floats totals = sum_each(sums[row]);
      Quad results{totals[0], totals[1], totals[2], totals[3]};
      if (into == Into::kAccumulate) results += Quad{c[row][0], c[row][1], c[row][2], c[row][3]};
      __builtin_memcpy(c[row], &results, sizeof(results));
    }
  }
};

template <typename Format>
void dot_all(const Matrix a, const Matrix b, Rows c) {
  const int64_t pitch = b.column_stride * Format::kBytes, apart = divide_up(b.columns, kStreams);
  const int64_t step = divide_up(kLanes * Format::kBytes, divide_up(a.rows, kDotRows));
  const int64_t depth = dot_depth(b.rows);
  for (int64_t first = 0; first < apart; ++first) {
    int64_t places[kStreams];
    TENSTILE_UNROLLED for (int stream = 0; stream < kStreams; ++stream) {
      places[stream] = least(first + stream * apart, b.columns - 1);
    }
    for (int64_t k = 0; k < b.rows; k += depth) {
      const Matrix block = a.some_columns(k, depth);
      const std::byte* columns[kStreams];
      TENSTILE_UNROLLED for (int stream = 0; stream < kStreams; ++stream) {
        columns[stream] = b.data + places[stream] * pitch + k * Format::kBytes;
      }
      // Several tiles share the fetching of the next columns.
      int64_t ahead = a.rows > kDotRows ? pitch : kBytesAhead;
      const auto ask = [&] {
        TENSTILE_UNROLLED for (const std::byte* column : columns) __builtin_prefetch(column + ahead);
        ahead += step;
      };
      for (int64_t row = 0; row < a.rows; row += kDotRows) {
        with_constant<kDotRows>(least(kDotRows, a.rows - row), [&]<int Height>() {
          DotTile<Height, Format> tile{block, floats_of(block) + row * a.row_stride, columns};
          tile.multiply(ask);
          tile.write(c.from(row, 0), places, k == 0 ? Into::kOverwrite : Into::kAccumulate);
        });
      }
    }
  }
}

template <int Height>
[[gnu::noinline]] void dot_strip(const Matrix a, const Matrix b, Rows c, Into into, Fetching& next) {
  for (int64_t first = 0; first < b.columns; first += kStreams) {
    const std::byte* columns[kStreams];
    TENSTILE_UNROLLED for (int stream = 0; stream < kStreams; ++stream) {
      columns[stream] = b.data + least(first + stream, b.columns - 1) * b.column_stride * Float32::kBytes;
    }
    next.ask();
    DotTile<Height, Float32> tile{a, floats_of(a), columns};
    tile.multiply([] {});
    tile.write_adjacent(c.from(0, first), into);
  }
}

// Adds the share of `Streams` rows of `b`, from `first` and `apart` from each other.
template <int Streams, typename Format>
void add_rows(const Matrix& a, const Matrix& b, int64_t first, int64_t apart, Rows c) {
  const int64_t height = a.rows, width = b.columns, pitch = b.row_stride * Format::kBytes;
  Floats factors[kMostStreamedRows][Streams];
  for (int64_t row = 0; row < height; ++row) {
    const float* source = floats_of(a) + row * a.row_stride + first;
    TENSTILE_UNROLLED for (int k = 0; k < Streams; ++k) factors[row][k] = splat(source[k * apart]);
  }
  const auto add = [&](int64_t column, const auto& read) {
    Floats weights[Streams];
    TENSTILE_UNROLLED for (int k = 0; k < Streams; ++k) weights[k] =
        read(k * apart * pitch + column * Format::kBytes);
    int64_t row = 0;
    do {
      Floats sum = load(c[row] + column);
      TENSTILE_UNROLLED for (int k = 0; k < Streams; ++k) sum =
          multiply_add(factors[row][k], weights[k], sum);
      store(c[row] + column, sum);
    } while (++row < height);
  };
  const std::byte* start = b.data + first * pitch;
  int64_t column = 0;
  const auto add_up_to = [&](int64_t end, const std::byte* ahead) {
    for (; column + kLanes <= end; column += kLanes) {
      add(column, [&](int64_t offset) {
        __builtin_prefetch(ahead + offset);
        return Format::read(start + offset);
      });
    }
  };
  // Towards the end of a row, what comes next is the start of the following one.
  const int64_t turn = most(0, width - kBytesAhead / Format::kBytes);
  add_up_to(turn, start + kBytesAhead);
  add_up_to(width, start + pitch - turn * Format::kBytes);
  if (column == width) return;
  add(column, [&](int64_t offset) { return read_first<Format>(start + offset, width - column); });
}

}  // namespace

void multiply_panel(const Matrix& a, const float* panel, int64_t columns, Rows c, Into into) {
  with_constant<kPanelVectors>(divide_up(columns, kLanes), [&]<int Vectors>() {
    for (int64_t row = 0; row < a.rows; row += kTileRows) {
      with_constant<kTileRows>(least(kTileRows, a.rows - row), [&]<int Height>() {
        const auto multiply = a.column_stride == 1 && a.columns % kSteps == 0
                                  ? multiply_tile<Height, Vectors, kSteps, Nothing>
                                  : multiply_tile<Height, Vectors, 1, Nothing>;
        multiply(floats_of(a) + row * a.row_stride, a, panel, c.from(row, 0), into, {});
      });
    }
  });
}

void multiply_panel_before(const void* next, const Matrix& a, const float* panel, Rows c, Into into) {
  const EvenTiles tiles(a.rows);
  const int64_t step =
      least(2 * kCacheLine, divide_up(kSteps * kPanelWidth * sizeof(float) / 2, tiles.count));
  const int64_t half = a.columns * kPanelWidth * sizeof(float) / 2;
  for (int64_t row = 0, tile = 0; tile < tiles.count; ++tile) {
    const std::byte* from = static_cast<const std::byte*>(next) + tile * a.columns / kSteps * step;
    with_constant<kTileRows>(tiles.height(tile), [&]<int Height>() {
      with_constant<2>(divide_up(step, kCacheLine), [&]<int Lines>() {
        multiply_tile<Height, kPanelVectors, kSteps>(floats_of(a) + row * a.row_stride, a, panel,
                                                     c.from(row, 0), into,
                                                     TwoStreams<Lines>{from, half, step});
      });
      row += Height;
    });
  }
}

void multiply_by_dots(const Matrix& a, const Matrix& b, Rows c) {
  with_vector_format(b.dtype, [&]<typename Format>() { dot_all<Format>(a, b, c); });
}

void multiply_strip_by_dots(const Matrix& a, const Matrix& b, Rows c, Into into, Fetching& next) {
  with_constant<kDotRows>(a.rows, [&]<int Height>() { dot_strip<Height>(a, b, c, into, next); });
}

void multiply_by_rows(const Matrix& a, const Matrix& b, Rows c, Into into) {
  for (int64_t row = 0; into == Into::kOverwrite && row < a.rows; ++row) {
    __builtin_memset(c[row], 0, padded(b.columns) * sizeof(float));
  }
  with_vector_format(b.dtype, [&]<typename Format>() {
    const int64_t apart = b.rows / kStreams;
    for (int64_t k = 0; k < apart; ++k) add_rows<kStreams, Format>(a, b, k, apart, c);
    for (int64_t k = apart * kStreams; k < b.rows; ++k) add_rows<1, Format>(a, b, k, 0, c);
  });
}

}  // namespace tenstile::cpu::TENSTILE_ISA
