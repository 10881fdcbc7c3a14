#include "cpu/matmul/kernels.h"

#include "cpu/matmul/shuffle.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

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

constexpr int64_t kBytesAhead = 512;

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

void multiply_by_rows(const Matrix& a, const Matrix& b, Rows c, Into into) {
  for (int64_t row = 0; into == Into::kOverwrite && row < a.rows; ++row) {
    __builtin_memset(c[row], 0, padded(b.columns) * sizeof(float));
  }
  with_vector_format(b.dtype, [&]<typename Format>() {
    const int64_t apart = b.rows / kMostStreams;
    for (int64_t k = 0; k < apart; ++k) add_rows<kMostStreams, Format>(a, b, k, apart, c);
    for (int64_t k = apart * kMostStreams; k < b.rows; ++k) add_rows<1, Format>(a, b, k, 0, c);
  });
}

}  // namespace tenstile::cpu::TENSTILE_ISA
