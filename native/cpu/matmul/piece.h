// The part of a product that one thread computes in one go, and the methods of computing it.
#pragma once

#include "cpu/matmul/matrix.h"
#include "cpu/matmul/tasks.h"

namespace tenstile::cpu::TENSTILE_ISA {

// Some rows of `a` times some columns of `b`, at full depth.
struct Piece {
  Matrix a, b;
  std::byte* scratch;
  // Where f32 results belong, if they can be written straight there. Then they need no delivering.
  Rows direct;

  const Epilogue& epilogue;
  int thread;
  // The first row is counted through all the batches.
  int64_t first_row, first_column, rows_per_batch;

  // Hands over `count` finished rows, from the piece's `row`. The stride counts elements of the compute type.
  void deliver(int64_t row, int64_t count, const void* values, int64_t stride) const;
};

// Divides a piece's scratch memory.
struct Room {
  float* rest;

  TENSTILE_INLINE explicit Room(float* scratch) : rest(scratch) {}
  TENSTILE_INLINE explicit Room(const Piece& piece) : rest(reinterpret_cast<float*>(piece.scratch)) {}

  TENSTILE_INLINE Rows take(int64_t rows, int64_t columns) {
    const Rows taken{rest, padded(columns)};
    rest += rows * taken.stride;
    return taken;
  }
};

struct Method {
  void (*multiply)(const Piece& piece);
  // The largest piece that it takes, and the multiples that it likes.
  int64_t most_rows, most_columns;
  int64_t row_unit, column_unit;
  int64_t scratch_bytes;
};

// In multiply-adds, with the fetching of `b`.
double work_of(int64_t rows, int64_t depth, int64_t columns);
Grid grid_for(const Method& method, int64_t rows, int64_t columns, int64_t products, int threads);

// Each is given one whole batch. Its choice may depend on nothing else, least of all on the thread count.
Method method_for_f32(const Matrix& a, const Matrix& b, bool is_packed);
// For packable weights, with up to this many rows of `a` to a piece.
inline constexpr int64_t kMostPanelRows = 144;
// With so few, it also takes any `b` that multiply_by_squares does.
inline constexpr int kMostThinRows = 3;
Method method_for_weights(const Matrix& a, const Matrix& b, bool is_packed);
// For a `b` that multiply_by_dots takes.
Method method_for_many_dots(const Matrix& a, const Matrix& b);
Method method_for_other_types(DType compute_type);

// The one way that cuts a product's depth, and so shares it among the threads itself.
bool suits_layers(const Matrix& a, const Matrix& b);
void multiply_in_layers(const Piece& whole, const Threads& threads);

}  // namespace tenstile::cpu::TENSTILE_ISA
