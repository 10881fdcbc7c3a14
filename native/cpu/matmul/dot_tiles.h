// Inner loops that take each element of c = a b as a dot product, on one thread. `a` is f32 with adjacent
// columns. The order of a sum depends on the depth alone.
#pragma once

#include "cpu/matmul/kernels.h"

namespace tenstile::cpu::TENSTILE_ISA {

// Dot products are summed in blocks of this depth, in which a tile's rows of `a` stay in L1.
TENSTILE_INLINE constexpr int64_t dot_depth(int64_t depth) { return even_block(depth, 1024); }
inline constexpr int kDotRows = kRegisters * 3 / 16;

// What each 32 bits of both operands hold, where both are described as f32.
enum class Words { kFloat, kBf16Pair };

#if defined(__AVX512F__)
inline constexpr bool kHasPairs = true;
#else
inline constexpr bool kHasPairs = false;
#endif

// Reads `b` once, where it lies, so it suits few rows. The transpose of `b` has vector rows, and the depth is
// at least kLanes.
void multiply_by_dots(const Matrix& a, const Matrix& b, Words words, Rows c);

// Asks for the rows of a matrix, some bytes at a time, so that they are in L2 when their turn comes.
struct Fetching {
  Matrix rows;
  int64_t bytes_at_once;
  int64_t row = 0, offset = 0;

  TENSTILE_INLINE void ask() {
    for (int64_t left = bytes_at_once; left > 0 && row < rows.rows; left -= kCacheLine) {
      __builtin_prefetch(rows.at(row, 0) + offset, 0, 2);
      offset += kCacheLine;
      if (offset < rows.columns * bytes_of(rows.dtype)) continue;
      offset = 0;
      ++row;
    }
  }
};

// What multiply_by_dots does for one block of depth and up to kDotRows rows, for a `b` that is f32 and in L2.
// It asks `next` once for every four columns.
void multiply_strip_by_dots(const Matrix& a, const Matrix& b, Words words, Rows c, Into into, Fetching& next);

}  // namespace tenstile::cpu::TENSTILE_ISA
