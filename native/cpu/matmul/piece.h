// The part of a product that one thread computes in one go, and the methods of computing it.
#pragma once

#include "cpu/matmul/kernels.h"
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

// For an inner loop that reads `b` where it lies.
template <auto Multiply>
void multiply_in_place(const Piece& piece) {
  Room room(piece);
  const Rows c = room.take(piece.a.rows, piece.b.columns + kStagger);
  Multiply(copied_unless(piece.a.has_f32_rows(), piece.a, room.rest), piece.b, c);
  piece.deliver(0, piece.a.rows, c.data, c.stride);
}

TENSTILE_INLINE Method in_place(void (*multiply)(const Piece&), const Matrix& a, const Matrix& b,
                                int64_t most_rows, int64_t most_columns) {
  const int64_t per_row =
      padded(least(b.columns, most_columns) + kStagger) + (a.has_f32_rows() ? 0 : padded(a.columns));
  return {multiply, most_rows, most_columns, 1, kPanelWidth, least(a.rows, most_rows) * per_row * 4};
}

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
// A dot product ends in a sum across lanes, which needs some depth to hide behind.
TENSTILE_INLINE bool suits_dots(const Matrix& b) {
  return b.rows >= 8 * kLanes && b.transposed().has_vector_rows();
}
Method method_for_dots(const Matrix& a, const Matrix& b);
// For the operands of a PairedProblem.
Method method_for_pairs(const Matrix& a, const Matrix& b);
Method method_for_other_types(DType compute_type);

// The one way that cuts a product's depth, and so shares it among the threads itself.
bool suits_layers(const Matrix& a, const Matrix& b);
void multiply_in_layers(const Piece& whole, const Threads& threads);

}  // namespace tenstile::cpu::TENSTILE_ISA
