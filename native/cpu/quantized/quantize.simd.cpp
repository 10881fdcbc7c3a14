// Chooses each column's scale, and then each block's, with a lane for each row. Every rounding is the same as
// in lib/ir/storage-formats.ts.
#include "cpu/matmul/matrix.h"
#include "cpu/products.h"
#include "host/memory.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

constexpr int kLength = QuantizedMatrix::kBlockLength;
using Block = Floats[kLength];

// The numbers of steps that a block's largest value is tried at.
struct Search {
  float first, step;
  int count;
};

constexpr Search search_for(int64_t bits) { return bits == 8 ? Search{125, 1, 5} : Search{6.75, 0.125, 19}; }

TENSTILE_INLINE Floats steps_of(Floats quotient, float zero) {
  return smaller(larger(round(quotient), splat(-zero)), splat(zero - 1));
}

// NaN for a block that is not finite.
Floats best_scale(const Block& block, const QuantizedMatrix& matrix) {
  Floats lowest{}, highest{};
  for (const Floats x : block) {
    lowest = smaller(x, lowest);
    highest = larger(x, highest);
  }
  // There is one more step below zero than above, and the largest value gets it.
  const Floats extreme = select(highest > -lowest, -highest, abs(lowest));
  const auto zero = static_cast<float>(matrix.zero());
  const Search search = search_for(matrix.bits);
  Floats best = splat(__builtin_nanf("")), least_error = splat(__builtin_inff());
  for (int trial = 0; trial < search.count; ++trial) {
    const float steps = search.first + search.step * static_cast<float>(trial);
    const Floats size = larger(abs(extreme) / steps, splat(0x1p-126f));
    const auto scale = bit_cast<Floats>(Bfloat16::codes(copy_sign(size, extreme)) << 16);
    Floats error{};
    for (const Floats x : block) {
      const Floats quotient = x / scale, miss = quotient - steps_of(quotient, zero);
      error += miss * miss * (abs(quotient) + zero / 4);
    }
    error /= steps * steps * steps;
    const Mask is_better = (error < least_error) & (abs(scale) * zero < __builtin_inff());
    best = select(is_better, scale, best);
    least_error = select(is_better, error, least_error);
  }
  return best;
}

void write_block(const Block& block, const QuantizedMatrix& matrix, std::byte* scales, std::byte* codes) {
  const Floats scale = best_scale(block, matrix);
  Bfloat16::write(scales, scale);
  const auto per_line = static_cast<int>(kLength / matrix.bits);
  for (int line = 0; line < matrix.bits; ++line) {
    Uints quads{};
    for (int k = 0; k < per_line; ++k) {
      const Floats quotient = select(is_nan(scale), Floats{}, block[line * per_line + k] / scale);
      const Ints code = convert<Ints>(steps_of(quotient, static_cast<float>(matrix.zero()))) + matrix.zero();
      quads |= bit_cast<Uints>(code) << (k % 4 * 8 + k / 4 * 4);
    }
    store(codes + line * QuantizedMatrix::kLineBytes, quads);
  }
}

void write_column_scales(const Matrix& source, const QuantizedMatrix& matrix) {
  constexpr int64_t kMostRows = 1024;
  constexpr double kLargestSquares = 1e60;
  const int64_t length = matrix.blocks() * kLength;
  const host::Block memory(length * (sizeof(double) + sizeof(float)));
  auto* const totals = memory.data<double>();
  auto* const values = reinterpret_cast<float*>(totals + length);
  __builtin_memset(totals, 0, length * sizeof(double));
  double counted = 0;
  for (int64_t row = 0; row < matrix.rows; row += divide_up(matrix.rows, kMostRows)) {
    copy_to_rows(source.some_rows(row, 1), {values, length});
    double squares = 0;
    for (int64_t k = 0; k < matrix.depth; ++k) squares += double{values[k]} * values[k];
    if (!(squares > 0 && squares < kLargestSquares)) continue;
    const double weight = static_cast<double>(matrix.depth) / squares;
    for (int64_t k = 0; k < matrix.depth; ++k) totals[k] += double{values[k]} * values[k] * weight;
    ++counted;
  }
  for (int64_t k = 0; k < length; ++k) {
    const auto size = static_cast<float>(counted > 0 ? __builtin_sqrt(totals[k] / counted) : 1);
    const uint32_t code = Bfloat16::codes(larger(splat(size), splat(0.125f)))[0];
    matrix.column_scales()[k] = bit_cast<float>(code << 16);
  }
}

}  // namespace

void quantize(const QuantizeProblem& problem, const Threads& threads) {
  const QuantizedMatrix& matrix = problem.result;
  const Matrix source = matrix_of({}, problem.source, 0, matrix.rows, matrix.depth);
  write_column_scales(source, matrix);
  threads.for_each(matrix.panels(), [&](int64_t panel, int /*thread*/) {
    const int64_t top = panel * QuantizedMatrix::kPanelRows;
    // The last line of scales may be half empty, and is saved whole.
    __builtin_memset(matrix.scale(top, (matrix.blocks() - 1) / 2 * 2), 0, QuantizedMatrix::kLineBytes);
    for (int64_t row = top; row < top + QuantizedMatrix::kPanelRows; row += kLanes) {
      for (int64_t index = 0; index < matrix.blocks(); ++index) {
        Block block = {};
        if (row < matrix.rows) {
          copy_to_rows(source.some_rows(row, kLanes).some_columns(index * kLength, kLength).transposed(),
                       {reinterpret_cast<float*>(block), kLanes});
        }
        for (int k = 0; k < kLength; ++k) block[k] /= matrix.column_scales()[index * kLength + k];
        write_block(block, matrix, matrix.scale(row, index), matrix.codes(row, index));
      }
    }
  });
}

}  // namespace tenstile::cpu::TENSTILE_ISA
