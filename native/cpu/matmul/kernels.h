// Three inner loops for c = a b in f32, on one thread. In each, the order in which an element of `c` is
// summed depends on the depth alone, so a product can be cut into blocks anywhere without changing a bit.
#pragma once

#include "cpu/matmul/matrix.h"

namespace tenstile::cpu::TENSTILE_ISA {

// The sums of a tile fill three quarters of the registers.
inline constexpr int kTileRows = 6;
inline constexpr int kPanelVectors = kRegisters / 8;
inline constexpr int kPanelWidth = kPanelVectors * kLanes;

// Row `k` of the panel from `column`, in weights that have been packed.
TENSTILE_INLINE const float* panel_at(const Matrix& b, int64_t k, int64_t column) {
  return reinterpret_cast<const float*>(b.at(k * kPanelWidth, column));
}

enum class Into { kOverwrite, kAccumulate };

// The quickest, once `b` has been copied to a panel: up to kPanelWidth columns, in rows of that stride.
// `a` is f32, with any strides.
void multiply_panel(const Matrix& a, const float* panel, int64_t columns, Rows c, Into into);
// For a whole panel. Meanwhile it asks for as many bytes from `next`, evenly, so that they come in time.
void multiply_panel_before(const void* next, const Matrix& a, const float* panel, Rows c, Into into);

// These two read `b` once, where it lies, so they suit few rows. `a` is f32 with adjacent columns.

// For a `b` whose transpose has vector rows, and a depth of at least kLanes.
void multiply_by_dots(const Matrix& a, const Matrix& b, Rows c);
// For a `b` with vector rows, and up to this many rows of `a`.
inline constexpr int64_t kMostStreamedRows = 16;
// As many elements of `c` as stay in L1.
inline constexpr int64_t kStreamedSums = 4096;
void multiply_by_rows(const Matrix& a, const Matrix& b, Rows c, Into into);

}  // namespace tenstile::cpu::TENSTILE_ISA
