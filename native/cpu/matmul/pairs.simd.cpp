#include "cpu/matmul/pairs.h"

#include "cpu/matmul/piece.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

// Intel's processors have the instruction too, but gain nothing by it.
bool gains_by_pairs() {
#if defined(__AVX512F__)
  return __builtin_cpu_is("amd") && __builtin_cpu_supports("avx512bf16");
#else
  return false;
#endif
}

// `room` is for a row that cannot be read where it lies.
void round_row(const Matrix& row, float* room, std::byte* to) {
  const float* from = floats_of(copied_unless(row.has_f32_rows() && row.columns % kLanes == 0, row, room));
  for (int64_t k = 0; k < row.columns; k += kLanes)
    Bfloat16::write(to + k * Bfloat16::kBytes, load(from + k));
}

}  // namespace

bool suits_pairs(const MatmulProblem& problem) {
  if (!problem.is_rough || problem.b.dtype != DType::kBf16 || !gains_by_pairs()) return false;
  for (int axis = 0; axis < problem.batches.rank; ++axis) {
    if (problem.batches.shape[axis] > 1 && problem.b.batch_strides[axis] % 2 != 0) return false;
  }
  const Matrix b = matrix_of({}, problem.b, 0, problem.depth, problem.columns);
  return suits_dots(b) && b.rows % 2 == 0 && b.column_stride % 2 == 0;
}

PairedProblem::PairedProblem(const MatmulProblem& given, const Threads& threads) : MatmulProblem(given) {
  depth = given.depth / 2;
  const int64_t stride = staggered(depth), count = batches.count * rows;
  rounded_ = host::Block(count * stride * Float32::kBytes);
  a = {rounded_.data(), DType::kF32, {}, stride, 1};
  b = {given.b.data, DType::kF32, {}, 1, given.b.column_stride / 2};
  for (int64_t axis = batches.rank - 1, size = rows * stride; axis >= 0; size *= batches.shape[axis--]) {
    a.batch_strides[axis] = size;
    b.batch_strides[axis] = given.b.batch_strides[axis] / 2;
  }

  // Rounding an element takes about as long as this many multiply-adds.
  constexpr double kRoundingCost = 16;
  share_out(threads, count, kRoundingCost * given.depth, padded(given.depth) * Float32::kBytes,
            [&](int64_t row, std::byte* room, int /*thread*/) {
              const Matrix batch = matrix_of(batches, given.a, row / rows, rows, given.depth);
              round_row(batch.some_rows(row % rows, 1), reinterpret_cast<float*>(room),
                        a.data + row * stride * Float32::kBytes);
            });
}

}  // namespace tenstile::cpu::TENSTILE_ISA
