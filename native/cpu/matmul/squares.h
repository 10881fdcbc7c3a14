// A few rows times a `b` that is stored `[columns, depth]`, summed in the order that multiply_panel has. Each
// square of `b` is transposed in registers.
#pragma once

#include "cpu/matmul/kernels.h"
#include "cpu/matmul/shuffle.h"

namespace tenstile::cpu::TENSTILE_ISA {

// `a` has `Height` f32 rows. `b` is f32, and whole vectors deep. It calls `ask` with each address that it
// loads.
template <int Height, typename Ask>
TENSTILE_INLINE void multiply_by_squares(const Matrix a, const Matrix b, Rows c, const Ask& ask) {
  const auto* factors = floats_of(a);
  for (int64_t first = 0; first < b.columns; first += kLanes) {
    const auto* start = floats_of(b) + first * b.column_stride;
    const int64_t count = b.columns - first;
    Floats sums[Height] = {};
    for (int64_t k = 0; k < b.rows; k += kLanes) {
      Floats square[kLanes];
      const float* from = start + k;
      TENSTILE_UNROLLED for (int column = 0; column < kLanes; ++column) {
        square[column] = load(from);
        ask(reinterpret_cast<const std::byte*>(from));
        from += column + 1 < count ? b.column_stride : 0;
      }
      transpose(square);
      TENSTILE_UNROLLED for (int step = 0; step < kLanes; ++step) {
        TENSTILE_UNROLLED for (int row = 0; row < Height; ++row) {
          sums[row] = multiply_add(splat(factors[row * a.row_stride + k + step]), square[step], sums[row]);
        }
      }
    }
    TENSTILE_UNROLLED for (int row = 0; row < Height; ++row) store(c[row] + first, sums[row]);
  }
}

}  // namespace tenstile::cpu::TENSTILE_ISA
