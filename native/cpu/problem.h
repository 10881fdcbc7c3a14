// What matmul and attention are given, and where their results go. Every bound has been checked.
#pragma once

#include <cstddef>
#include <cstdint>

#include "host/dtype.h"
#include "host/threads.h"

namespace tenstile::cpu {

using host::DType;
using host::Threads;

// A kernel may walk more axes than a tensor has: the tile layout splits two into six.
inline constexpr int kMaxRank = 16;

TENSTILE_INLINE constexpr int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
TENSTILE_INLINE constexpr int64_t most(int64_t a, int64_t b) { return a > b ? a : b; }
TENSTILE_INLINE constexpr int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
TENSTILE_INLINE constexpr int64_t round_up(int64_t a, int64_t unit) { return divide_up(a, unit) * unit; }

// A batch of matrices. Strides count elements, and may be negative or 0.
struct Matrices {
  // The first element of the first matrix; null for an operand that is absent.
  std::byte* data;
  DType dtype;
  int64_t batch_strides[kMaxRank];
  int64_t row_stride;
  int64_t column_stride;
};

// The leading axes. A batch is named by its row-major number among them.
struct Batches {
  int rank;
  int64_t shape[kMaxRank];
  int64_t count;

  TENSTILE_INLINE std::byte* start(const Matrices& matrices, int64_t batch) const {
    int64_t offset = 0;
    for (int axis = rank - 1; axis >= 0; batch /= shape[axis--]) {
      offset += batch % shape[axis] * matrices.batch_strides[axis];
    }
    return matrices.data + offset * bytes_of(matrices.dtype);
  }
};

// A finished rectangle of one batch's result, in the compute type's type.
struct ResultBlock {
  int64_t batch, row, column;
  int64_t rows, columns;
  const void* values;
  // Elements from one row of `values` to the next. Columns are adjacent.
  int64_t row_stride;
};

// Runs the kernel's body on results and stores them.
class Epilogue {
 public:
  // Takes each element once, in any order, from any of the threads. Long rows are the quickest.
  void finish(const ResultBlock& block, int thread) const;

  // Set when the body does nothing and the output has the compute type's dtype and adjacent columns. The
  // results may then be written, or summed up, right there in place of calling finish().
  const Matrices* direct = nullptr;
  // Set when the output has that dtype and such columns, whatever the body. It is only for prefetching.
  const Matrices* plain_output = nullptr;

  struct Body;
  Body* body = nullptr;
};

// Weights that are f32 and `[columns, depth]`, as filters are, can be rearranged where they lie, into the
// panels that the inner loop reads. See lib/backends/cpu/packed-weights.ts.
struct Packing {
  float* weights;
  int64_t depth, columns;
  bool is_undoing;

  // Whether they make whole panels of whole vectors, for every instruction set.
  TENSTILE_INLINE static bool fits(int64_t depth, int64_t columns) {
    return depth % 16 == 0 && columns % 64 == 0;
  }
};

struct MatmulProblem {
  // That of `a` and `b`, and of the results: any but bool.
  DType compute_type;
  Batches batches;
  // `a` is rows x depth, and `b` is depth x columns. None is 0.
  int64_t rows, depth, columns;
  Matrices a, b;
  // Whether `a` may be rounded to bf16, for a `b` in bf16.
  bool is_rough;
  // `b` is described as it was before it was packed.
  bool is_packed;
};

// The keys that one entry of a block table stands for.
inline constexpr int64_t kBlockKeys = 32;

// See lib/ir/ops/attention.ts. The results are f32, queries x value_width.
struct AttentionProblem {
  Batches batches;
  // Only `keys`, `key_rows` and `key_width` may be 0. With no block table, `k` and `v` have a row for each
  // key.
  int64_t queries, keys, key_rows, key_width, value_width;
  // A soft cap of 0 is none.
  float scale, softcap;
  // Any dtype of the f32 compute type.
  Matrices q, k, v, mask;
  // i32, and not yet clamped or checked.
  Matrices key_start, key_end, block_table;
};

}  // namespace tenstile::cpu
