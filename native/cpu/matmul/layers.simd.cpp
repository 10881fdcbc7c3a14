// A row or two times large weights that are stored `[depth, columns]`. Threads that shared its columns would
// each read short runs, and prefetch the others' too. So they share its depth, and their sums are added up.
#include "cpu/matmul/kernels.h"
#include "cpu/matmul/piece.h"
#include "host/memory.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

constexpr int64_t kMostRows = 4;
constexpr int64_t kMostLayers = 8;
// In elements of `b`, and in its rows. A smaller layer would not pay for the adding up.
constexpr int64_t kLeastLayer = 1 << 17;
constexpr int64_t kLeastLayerDepth = 64;
constexpr int64_t kLeastColumns = 256;

// It depends on the shape alone, as the order of a sum must.
int64_t layers_of(const Matrix& b) {
  return least(kMostLayers, least(b.rows * b.columns / kLeastLayer, b.rows / kLeastLayerDepth));
}

void add_to(Rows total, Rows part, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t at = 0; at < columns; at += kLanes)
      store(total[row] + at, load(total[row] + at) + load(part[row] + at));
  }
}

}  // namespace

bool suits_layers(const Matrix& a, const Matrix& b) {
  return a.rows <= kMostRows && a.has_f32_rows() && b.has_vector_rows() && b.columns >= kLeastColumns &&
         layers_of(b) > 1;
}

void multiply_in_layers(const Piece& whole, const Threads& threads) {
  const Matrix &a = whole.a, &b = whole.b;
  const int64_t layers = layers_of(b), stride = round_up(b.columns, kStagger) + kStagger;
  const int64_t blocks = most(divide_up(a.rows * b.columns, kStreamedSums),
                              least(threads.count() / layers, b.columns / kLeastColumns));
  const int64_t width = round_up(divide_up(b.columns, blocks), kStagger),
                across = divide_up(b.columns, width);
  const host::Block memory(layers * a.rows * stride * 4);
  const auto sums_of = [&](int64_t layer) {
    return Rows{memory.data<float>(), stride}.from(layer * a.rows, 0);
  };

  threads.for_each(layers * across, [&](int64_t task, int /*thread*/) {
    const int64_t layer = task % layers, column = task / layers * width;
    const int64_t top = b.rows * layer / layers, depth = b.rows * (layer + 1) / layers - top;
    multiply_by_rows(a.some_columns(top, depth), b.some_rows(top, depth).some_columns(column, width),
                     sums_of(layer).from(0, column), Into::kOverwrite);
  });
  for (int64_t layer = 1; layer < layers; ++layer) add_to(sums_of(0), sums_of(layer), a.rows, b.columns);
  whole.deliver(0, a.rows, sums_of(0).data, stride);
}

}  // namespace tenstile::cpu::TENSTILE_ISA
