#include "cpu/attention/head.h"
#include "cpu/math/exponential.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

using math::kInfinity;

// `q` is padded with zeros. So is a copy of `k`, which lets keys be narrower than a vector.
void dot_keys(Rows q, const Matrix& k, float* room, Rows scores) {
  Matrix keys = copied_unless(k.has_vector_rows() && k.columns >= kLanes, k, room);
  if (k.columns > 0) keys.columns = most(k.columns, kLanes);
  multiply_by_dots(q.matrix(1, keys.columns), keys.transposed(), scores);
}

// Scales and masks a row of scores in place, and returns the highest.
float finish_scores(float* scores, const float* mask, int keys, float scale) {
  Floats peak = splat(-kInfinity);
  for (int key = 0; key < keys; key += kLanes) {
    const Floats bias = mask ? load(mask + key) : Floats{};
    const Floats score = score_of(load(scores + key), scale, bias, lane_numbers() < keys - key);
    store(scores + key, score);
    peak = larger(peak, score);
  }
  return largest_lane(peak);
}

// Turns scores into weights in place, and returns the factor by which earlier weights have shrunk.
// Every lane of `softmax` is the same.
Floats weigh(float* scores, int keys, float peak, RunningSoftmax& softmax) {
  const Floats earlier_peak = softmax.peak;
  softmax.peak = larger(earlier_peak, splat(peak));
  const Floats shift = softmax.shift(), shrink = math::exp(earlier_peak - shift);
  Floats total{};
  for (int key = 0; key < keys; key += kLanes) {
    const Floats weights = math::exp(load(scores + key) - shift);
    store(scores + key, weights);
    total += weights;
  }
  softmax.total = multiply_add(softmax.total, shrink, splat(sum_lanes(total)));
  return shrink;
}

void scale_row(float* row, int64_t width, Floats factor) {
  for (int64_t column = 0; column < width; column += kLanes) store(row + column, load(row + column) * factor);
}

void add_seen_values(const Matrix& weights, const float* mask, const Matrix& v, Rows output) {
  for (int64_t start = 0; start < v.rows;) {
    int64_t end = mask ? start : v.rows;
    while (end < v.rows && mask[end] != -kInfinity) ++end;
    multiply_by_rows(weights.some_columns(start, end - start), v.some_rows(start, end - start), output,
                     Into::kAccumulate);
    start = end + 1;
  }
}

}  // namespace

void attend_alone(const Head& head, int64_t query, KeyRange keys, const Workspace& workspace, float* output) {
  const int64_t width = head.v.columns;
  const Rows scores{workspace.score_panel.data, kKeysAtOnce};
  float* mask = head.mask.data ? workspace.mask_panel.data : nullptr;
  const Rows q{workspace.query_copy, 0};
  copy_to_rows(head.q.some_rows(query, 1), q);
  RunningSoftmax softmax;
  __builtin_memset(output, 0, padded(width) * sizeof(float));

  for (int64_t key = keys.start; key < keys.end; key += kKeysAtOnce) {
    const int chunk = least(kKeysAtOnce, keys.end - key);
    dot_keys(q, head.k.some_rows(key, chunk), workspace.key_copy, scores);
    if (mask) copy_to_rows(head.mask.some_rows(query, 1).some_columns(key, chunk), {mask, kKeysAtOnce});
    const float peak = finish_scores(scores.data, mask, chunk, head.scale);
    scale_row(output, width, weigh(scores.data, chunk, peak, softmax));
    const Matrix v =
        copied_unless(head.v.has_vector_rows(), head.v.some_rows(key, chunk), workspace.key_copy);
    add_seen_values(scores.matrix(1, chunk), mask, v, {output, 0});
  }
  scale_row(output, width, softmax.normalizer());
}

}  // namespace tenstile::cpu::TENSTILE_ISA
