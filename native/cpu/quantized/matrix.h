// Weights in the storage formats q8 and q4, which lib/ir/storage-formats.ts defines.
//
// Rows lie in panels of 16, and a panel is read from its start to its end: a line with the bf16 scales of two
// blocks, those blocks' codes, and so on. A code is a number of steps plus `zero()`. Four neighbouring codes
// of a row make a quad of bytes, and the panel's 16 quads make a line, so each lane of a vector sums for one
// row. In q4 a line holds two quads of each row, the first in the low halves of its bytes. The layout is the
// same for every instruction set. After the panels comes an f32 scale for each column.
#pragma once

#include "cpu/problem.h"

namespace tenstile::cpu {

struct QuantizedMatrix {
  static constexpr int kBlockLength = 32;
  static constexpr int kPanelRows = 16;
  static constexpr int kQuadBytes = 4;
  static constexpr int kLineBytes = kPanelRows * kQuadBytes;
  static constexpr int kScaleBytes = 2;
  // Rows are padded to this, which is as many as any inner loop takes at once.
  static constexpr int kRowUnit = 2 * kPanelRows;

  std::byte* data;
  int64_t bits, rows, depth;

  TENSTILE_INLINE int32_t zero() const { return 1 << (bits - 1); }
  TENSTILE_INLINE int64_t blocks() const { return divide_up(depth, kBlockLength); }
  TENSTILE_INLINE int64_t panels() const { return round_up(rows, kRowUnit) / kPanelRows; }
  // A block's codes take a line for each bit.
  TENSTILE_INLINE int64_t panel_bytes() const {
    return (divide_up(blocks(), 2) + blocks() * bits) * kLineBytes;
  }
  TENSTILE_INLINE std::byte* panel_of(int64_t row) const { return data + row / kPanelRows * panel_bytes(); }

  TENSTILE_INLINE float* column_scales() const {
    return reinterpret_cast<float*>(data + panels() * panel_bytes());
  }
  TENSTILE_INLINE int64_t column_scales_bytes() const { return blocks() * kBlockLength * 4; }

  // These two count bytes from the start of the row's panel.
  TENSTILE_INLINE static int64_t scale_at(int64_t bits, uint64_t row, uint64_t block) {
    return block / 2 * (1 + 2 * bits) * kLineBytes +
           (block % 2 * kPanelRows + row % kPanelRows) * kScaleBytes;
  }
  TENSTILE_INLINE static int64_t codes_at(int64_t bits, uint64_t row, uint64_t block) {
    return (block / 2 + 1 + block * bits) * kLineBytes + row % kPanelRows * kQuadBytes;
  }

  TENSTILE_INLINE std::byte* scale(int64_t row, int64_t block) const {
    return panel_of(row) + scale_at(bits, row, block);
  }
  TENSTILE_INLINE std::byte* codes(int64_t row, int64_t block) const {
    return panel_of(row) + codes_at(bits, row, block);
  }
};

struct QuantizeProblem {
  // One matrix, of the f32 compute type.
  Matrices source;
  QuantizedMatrix result;
};

// `a` times the transpose of `weights`. Each block of a row of `a` is rounded to integers first.
struct QuantizedMatmulProblem {
  // The batches' rows follow on evenly, so `a` is one matrix of `rows`, of the f32 compute type.
  int64_t rows, rows_per_batch;
  Matrices a;
  QuantizedMatrix weights;
  // The fewest that the integers may have.
  int64_t activation_bits;
};

}  // namespace tenstile::cpu
