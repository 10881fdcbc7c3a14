// Scores and results are computed transposed. The softmax then needs no sum across lanes, the weights come
// out as the panel that the second product wants, and keys and values are read where they lie.
#include "cpu/attention/head.h"
#include "cpu/math/exponential.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

using math::kInfinity;

// A weight below the normal range is lost beside the peak's, and would slow the product down.
TENSTILE_INLINE Floats weight_of(Floats below_peak) {
  constexpr float kNegligible = -87;
  return select(below_peak < kNegligible, Floats{}, math::exponential(below_peak).value());
}

// The keys that a vector of queries sees, counted from the start of a chunk.
struct Visible {
  Ints start{}, end{};

  Visible(const KeyRange* ranges, int64_t queries, int64_t first_key) {
    for (int lane = 0; lane < least(queries, kLanes); ++lane) {
      start[lane] = least(kKeysAtOnce, most(0, ranges[lane].start - first_key));
      end[lane] = least(kKeysAtOnce, most(0, ranges[lane].end - first_key));
    }
  }
};

// Scales and masks the scores in place, and returns the highest.
Floats finish_scores(const Head& head, Rows scores, Rows mask, int keys, const Visible visible) {
  const float scale = head.scale;
  const bool has_mask = head.mask.data != nullptr;
  Floats peak = splat(-kInfinity);
  for (int key = 0; key < keys; ++key) {
    const Floats bias = has_mask ? load(mask[key]) : Floats{};
    const Floats score =
        score_of(load(scores[key]), scale, bias, (visible.start <= key) & (visible.end > key));
    store(scores[key], score);
    peak = larger(peak, score);
  }
  return peak;
}

// Turns scores into weights in place, and returns the factor by which earlier weights have shrunk.
Floats weigh(Rows scores, int keys, Floats peak, RunningSoftmax& softmax) {
  const Floats earlier_peak = softmax.peak;
  softmax.peak = larger(earlier_peak, peak);
  const Floats shift = softmax.shift(), shrink = weight_of(earlier_peak - shift);
  Floats total{};
  for (int key = 0; key < keys; ++key) {
    const Floats weight = weight_of(load(scores[key]) - shift);
    store(scores[key], weight);
    total += weight;
  }
  softmax.total = multiply_add(softmax.total, shrink, total);
  return shrink;
}

// Returns whether all the products are finite.
bool scale_column(Rows panel, int64_t rows, Floats factor) {
  Mask is_finite = ~Mask{};
  for (int64_t row = 0; row < rows; ++row) {
    const Floats product = load(panel[row]) * factor;
    store(panel[row], product);
    is_finite &= abs(product) < kInfinity;
  }
  return all(is_finite);
}

Matrix as_f32(const Matrix& matrix, float* room) {
  return copied_unless(matrix.dtype == DType::kF32, matrix, room);
}

}  // namespace

bool attend_together(const Head& head, int64_t first, int64_t count, const KeyRange* ranges, KeyRange keys,
                     const Workspace& workspace) {
  const Rows scores = workspace.score_panel, output = workspace.output_panel;
  const int64_t width = head.v.columns;
  RunningSoftmax softmax[kPanelVectors];
  copy_to_rows(head.q.some_rows(first, count).transposed(), workspace.query_panel);

  for (int64_t key = keys.start; key < keys.end; key += kKeysAtOnce) {
    const int chunk = least(kKeysAtOnce, keys.end - key);
    const Matrix k = as_f32(head.k.some_rows(key, chunk), workspace.key_copy);
    multiply_panel(k, workspace.query_panel.data, count, scores, Into::kOverwrite);
    if (head.mask.data) {
      copy_to_rows(head.mask.some_rows(first, count).some_columns(key, chunk).transposed(),
                   workspace.mask_panel);
    }
    for (int64_t query = 0; query < count; query += kLanes) {
      const Visible visible(ranges + query, count - query, key);
      const Rows column = scores.from(0, query);
      const Floats peak = finish_scores(head, column, workspace.mask_panel.from(0, query), chunk, visible);
      const Floats shrink = weigh(column, chunk, peak, softmax[query / kLanes]);
      if (key > keys.start) scale_column(output.from(0, query), width, shrink);
    }
    const Matrix v = as_f32(head.v.some_rows(key, chunk), workspace.key_copy);
    multiply_panel(v.transposed(), scores.data, count, output,
                   key == keys.start ? Into::kOverwrite : Into::kAccumulate);
  }

  bool is_finite = true;
  for (int64_t query = 0; query < count; query += kLanes) {
    is_finite &= scale_column(output.from(0, query), width, softmax[query / kLanes].normalizer());
  }
  copy_to_rows(output.matrix(width, count).transposed(), workspace.output);
  return is_finite;
}

}  // namespace tenstile::cpu::TENSTILE_ISA
