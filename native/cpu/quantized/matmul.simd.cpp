// Products by quantized weights. A block's sum is exact, in integers, and the blocks are added in order. So a
// row's result has the same bits among any others.
#include "cpu/matmul/kernels.h"
#include "cpu/matmul/piece.h"
#include "cpu/matmul/shuffle.h"
#include "cpu/matmul/tasks.h"
#include "cpu/products.h"
#include "cpu/quantized/activations.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

constexpr int kVectors = 2;
constexpr int kWidth = kVectors * kLanes;
constexpr int64_t kMostRows = 64;
// A piece's results stay in L2.
constexpr int64_t kMostResults = kMostRows * 512;
constexpr int64_t kBytesAhead = 1024;

// Asks for the memory from `next`, `step` bytes at each block.
struct Onwards {
  const std::byte* next;
  int64_t step;

  TENSTILE_INLINE void ask(const std::byte* /*codes*/, int /*bytes*/) {
    __builtin_prefetch(next, 0, 2);
    for (int64_t asked = kCacheLine; asked < step; asked += kCacheLine)
      __builtin_prefetch(next + asked, 0, 2);
    next += step;
  }
};

// Asks a little ahead of each stream, for a block's codes and its scales.
struct Ahead {
  bool is_wanted = gains_by_asking();

  TENSTILE_INLINE void ask(const std::byte* codes, int bytes) const {
    if (!is_wanted) return;
    TENSTILE_UNROLLED for (int at = 0; at <= bytes; at += kCacheLine)
        __builtin_prefetch(codes + kBytesAhead + at);
  }
};

// Adds one block of depth to `totals`, which has a row for each of `a`.
template <typename Multiplier, int Bits, int Height, int Vectors>
TENSTILE_INLINE void add_block(const Activations<Multiplier>* a, const std::byte* scales,
                               const std::byte* codes, int64_t panel_bytes, Floats (*totals)[Vectors]) {
  constexpr int kQuadsInLine = 8 / Bits;
  constexpr bool kIsOnePanel = kLanes < QuantizedMatrix::kPanelRows;
  const int64_t scales_apart = kIsOnePanel ? kLanes * QuantizedMatrix::kScaleBytes : panel_bytes;
  const int64_t codes_apart = kIsOnePanel ? kLanes * QuantizedMatrix::kQuadBytes : panel_bytes;
  Ints sums[Height][Vectors];
  TENSTILE_UNROLLED for (int row = 0; row < Height; ++row) {
    TENSTILE_UNROLLED for (Ints& sum : sums[row]) sum = Multiplier::start(splat(a[row].offset));
  }
  constexpr int kApart = kLength / 4 / Multiplier::kQuadsAtOnce;
  TENSTILE_UNROLLED for (int quad = 0; quad < kApart; ++quad) {
    typename Multiplier::Weights unpacked[Vectors];
    TENSTILE_UNROLLED for (int vector = 0; vector < Vectors; ++vector) {
      Uints lines[Multiplier::kQuadsAtOnce];
      TENSTILE_UNROLLED for (int i = 0; i < Multiplier::kQuadsAtOnce; ++i) {
        lines[i] = load<Uints>(codes + (quad + i * kApart) / kQuadsInLine * QuantizedMatrix::kLineBytes +
                               vector * codes_apart);
        if constexpr (Bits == 4) lines[i] = lines[i] >> ((quad + i * kApart) % 2 * 4) & 0x0f0f0f0f;
      }
      unpacked[vector] = Multiplier::unpack(lines);
    }
    TENSTILE_UNROLLED for (int row = 0; row < Height; ++row) {
      TENSTILE_UNROLLED for (int vector = 0; vector < Vectors; ++vector) {
        sums[row][vector] = Multiplier::add(sums[row][vector], unpacked[vector], a[row].values + 4 * quad);
      }
    }
  }
  TENSTILE_UNROLLED for (int vector = 0; vector < Vectors; ++vector) {
    const Floats scale = load_bf16(scales + vector * scales_apart);
    TENSTILE_UNROLLED for (int row = 0; row < Height; ++row) {
      const Floats sum =
          Multiplier::scaled(Multiplier::finish(sums[row][vector], splat(a[row].offset)), scale);
      totals[row][vector] = multiply_add(sum, splat(a[row].scale), totals[row][vector]);
    }
  }
}

// `Height` rows times `Vectors` of columns of each stream. The streams are whole panels `apart`.
template <typename Multiplier, int Bits, int Height, int Vectors, int Streams, typename Asking>
[[gnu::noinline]] void multiply_tile(const Activations<Multiplier>* a, const QuantizedMatrix& weights,
                                     int64_t first_column, int64_t apart, Rows c, Asking asking) {
  constexpr int kBlockBytes = Bits * QuantizedMatrix::kLineBytes;
  const int64_t panel_bytes = weights.panel_bytes();
  const std::byte* panels[Streams];
  for (int i = 0; i < Streams; ++i) panels[i] = weights.panel_of(first_column + i * apart);
  Floats totals[Streams][Height][Vectors];
  TENSTILE_UNROLLED for (auto& tile : totals) {
    TENSTILE_UNROLLED for (auto& row : tile) { TENSTILE_UNROLLED for (Floats& total : row) total = Floats{}; }
  }
  // Blocks lie in pairs, so the step to the one after next is always the same.
  int64_t scales = QuantizedMatrix::scale_at(Bits, first_column, 0),
          next_scales = QuantizedMatrix::scale_at(Bits, first_column, 1);
  int64_t codes = QuantizedMatrix::codes_at(Bits, first_column, 0),
          next_codes = QuantizedMatrix::codes_at(Bits, first_column, 1);
  const int64_t pair_bytes = QuantizedMatrix::scale_at(Bits, 0, 2);
  for (const auto* end = a + weights.blocks() * kHeight; a != end; a += kHeight) {
    TENSTILE_UNROLLED for (int i = 0; i < Streams; ++i) {
      asking.ask(panels[i] + codes, kBlockBytes);
      // Leaves the registers to the integers.
      if constexpr (Height > 1) asm("" : : "r"(totals) : "memory");
      add_block<Multiplier, Bits, Height, Vectors>(a, panels[i] + scales, panels[i] + codes, panel_bytes,
                                                   totals[i]);
    }
    scales = std::exchange(next_scales, scales + pair_bytes);
    codes = std::exchange(next_codes, codes + pair_bytes);
  }
  for (int i = 0; i < Streams; ++i) {
    for (int row = 0; row < Height; ++row) {
      TENSTILE_UNROLLED for (int vector = 0; vector < Vectors; ++vector)
          store(c[row] + i * apart + vector * kLanes, totals[i][row][vector]);
    }
  }
}

// So few rows wait for memory, which is quickest when read as a few long streams. Each takes one panel at a
// time.
template <typename Multiplier, int Bits, int Height>
void multiply_thin(const Piece& piece, const Activations<Multiplier>* a, const QuantizedMatrix& weights,
                   Rows c) {
  constexpr int kPanel = QuantizedMatrix::kPanelRows, kThinWidth = least(kWidth, kPanel);
  const int64_t apart = divide_up(piece.b.columns, stream_count() * kPanel) * kPanel;
  for (int64_t column = 0; column < least(apart, piece.b.columns); column += kThinWidth) {
    with_constant<kMostStreams>(divide_up(piece.b.columns - column, apart), [&]<int Streams>() {
      multiply_tile<Multiplier, Bits, Height, kThinWidth / kLanes, Streams>(
          a, weights, piece.first_column + column, apart, c.from(0, column), Ahead{});
    });
  }
}

// The strips share the asking for the next tile's weights.
template <typename Multiplier, int Bits>
void multiply_strips(const Piece& piece, const Activations<Multiplier>* a, const QuantizedMatrix& weights,
                     Rows c) {
  const int64_t rows = piece.a.rows, blocks = weights.blocks();
  const int64_t tile_bytes = weights.panel_bytes() * kWidth / QuantizedMatrix::kPanelRows;
  const int64_t step = divide_up(tile_bytes, blocks * divide_up(rows, kHeight));
  const std::byte* next = weights.panel_of(piece.first_column) + most(tile_bytes, weights.panel_bytes());
  for (int64_t column = 0; column < piece.b.columns; column += kWidth, next += tile_bytes) {
    for (int64_t row = 0; row < rows; row += kHeight) {
      with_constant<kHeight>(least(kHeight, rows - row), [&]<int Height>() {
        multiply_tile<Multiplier, Bits, Height, kVectors, 1>(
            a + row * blocks, weights, piece.first_column + column, 0, c.from(row, column),
            Onwards{next + row / kHeight * blocks * step, step});
      });
    }
  }
}

template <typename Multiplier, int Bits>
void multiply_piece(const Piece& piece, const Activations<Multiplier>* all, const QuantizedMatrix& weights) {
  constexpr int kMostThinRows = 2;
  const int64_t rows = piece.a.rows;
  const Rows sums = piece.direct.data ? piece.direct : Room(piece).take(rows, piece.b.columns + kWidth);
  const Activations<Multiplier>* a = all + piece.first_row * weights.blocks();
  if (rows > kMostThinRows) {
    multiply_strips<Multiplier, Bits>(piece, a, weights, sums);
  } else {
    with_constant<kMostThinRows>(
        rows, [&]<int Height>() { multiply_thin<Multiplier, Bits, Height>(piece, a, weights, sums); });
  }
  piece.deliver(0, rows, sums.data, sums.stride);
}

template <typename Multiplier, int Bits>
void multiply(const QuantizedMatmulProblem& problem, const Epilogue& epilogue, const Threads& threads) {
  const QuantizedMatrix& weights = problem.weights;
  const Matrix a = matrix_of({}, problem.a, 0, problem.rows, weights.depth);
  const int64_t strips = divide_up(a.rows, kHeight), per_strip = kHeight * weights.blocks();
  const host::Block memory(strips * per_strip * sizeof(Activations<Multiplier>));
  auto* const rounded = memory.data<Activations<Multiplier>>();
  // Rounding an element takes about as long as this many multiply-adds.
  constexpr double kRoundingCost = 32;
  share_out(threads, strips, kRoundingCost * kHeight * a.columns, weights.column_scales_bytes(),
            [&](int64_t strip, std::byte* room, int /*thread*/) {
              round_strip(a.some_rows(strip * kHeight, kHeight), weights, reinterpret_cast<float*>(room),
                          rounded + strip * per_strip);
            });

  const int64_t height = least(a.rows, kMostRows);
  const int64_t width = round_up(least(weights.rows, kMostResults / height), QuantizedMatrix::kRowUnit);
  const Method method{
      nullptr, kMostRows, width, kHeight, QuantizedMatrix::kRowUnit, height * (width + kWidth) * 4};
  const double work = work_of(a.rows, weights.depth, weights.rows);
  const Grid grid = grid_for(method, a.rows, weights.rows, 1, work > kLeastTaskWork ? threads.count() : 1);
  const bool is_direct = epilogue.direct && a.rows == problem.rows_per_batch && weights.rows % kWidth == 0;
  const auto run = [&](int64_t item, std::byte* scratch, int thread) {
    const int64_t down = item / grid.columns.parts, across = item % grid.columns.parts;
    const int64_t row = grid.rows.start(down), column = grid.columns.start(across);
    Piece piece{a.some_rows(row, grid.rows.size(down)),
                {},
                scratch,
                {},
                epilogue,
                thread,
                row,
                column,
                problem.rows_per_batch};
    piece.b.columns = grid.columns.size(across);
    if (is_direct) {
      piece.direct = Rows{reinterpret_cast<float*>(epilogue.direct->data), epilogue.direct->row_stride}.from(
          row, column);
    }
    multiply_piece<Multiplier, Bits>(piece, rounded, weights);
  };
  share_out(threads, grid.pieces(), work / grid.pieces(), method.scratch_bytes, run);
}

using Multiply = void(const QuantizedMatmulProblem&, const Epilogue&, const Threads&);

template <int Bits>
Multiply* multiplying_for(int64_t activation_bits) {
  if (activation_bits > 8) return multiply<ByPairs, Bits>;
  if (multiplies_quads()) return multiply<ByQuads, Bits>;
  if constexpr (Bits == 4)
    return multiply<ByNarrowSums, Bits>;
  else
    return activation_bits < 8 ? multiply<ByFours, Bits> : multiply<ByPairs, Bits>;
}

}  // namespace

void quantized_matmul(const QuantizedMatmulProblem& problem, const Epilogue& epilogue,
                      const Threads& threads) {
  const auto choose = problem.weights.bits == 8 ? multiplying_for<8> : multiplying_for<4>;
  choose(problem.activation_bits)(problem, epilogue, threads);
}

}  // namespace tenstile::cpu::TENSTILE_ISA
