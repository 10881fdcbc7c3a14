// Too few queries to fill a vector, as in decoding. The keys are transposed instead.
#include "cpu/attention/head.h"
#include "cpu/matmul/squares.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

using math::kInfinity;

// `q` is padded with zeros, as a copy of `k` is. Meanwhile it asks for the next keys, and for the values `v`.
void score_keys(const Matrix& q, const Matrix& k, const Matrix& v, float* room, Rows scores) {
  const bool is_in_place = k.has_f32_rows() && k.columns % kLanes == 0;
  Matrix keys = copied_unless(is_in_place, k, room);
  keys.columns = padded(k.columns);
  // In the order of their memory, which sets the processor's own prefetcher going too.
  const std::byte *next = keys.at(kLanes, 0), *values = v.data;
  with_constant<kFewQueries>(q.rows, [&]<int Height>() {
    multiply_by_squares<Height>(q, keys.transposed(), scores, [&](const std::byte* /*at*/) {
      __builtin_prefetch(next, 0, 2);
      __builtin_prefetch(values, 0, 2);
      next += sizeof(Floats);
      values += sizeof(Floats);
    });
  });
}

// Scales and masks a row of scores in place. Every lane of the result is the same.
ChunkScores finish_scores(float* scores, const float* mask, int keys, Scaling scaling) {
  ChunkScores chunk;
  for (int key = 0; key < keys; key += kLanes)
    chunk.finish(scores + key, scaling, mask ? load(mask + key) : Floats{}, lane_numbers() < keys - key);
  return {splat(largest_lane(chunk.peak)), any(chunk.has_seen_key) ? ~Mask{} : Mask{}};
}

// Turns scores into weights in place, and returns the factor by which earlier weights have shrunk.
// Every lane of `softmax` is the same.
Floats weigh(float* scores, int keys, const ChunkScores& chunk, RunningSoftmax& softmax) {
  const Floats earlier_peak = softmax.peak;
  softmax.peak = larger(earlier_peak, chunk.peak);
  softmax.has_seen_key |= chunk.has_seen_key;
  const Floats shift = softmax.shift(), shrink = weight_of(earlier_peak - shift);
  for (int key = 0; key < keys; key += kLanes) store(scores + key, weight_of(load(scores + key) - shift));
  // One after another, as a lane of attend_together adds them.
  float total = 0;
  for (int key = 0; key < keys; ++key) total += scores[key];
  softmax.total = multiply_add(softmax.total, shrink, splat(total));
  return shrink;
}

void scale_row(float* row, int64_t width, Floats factor) {
  for (int64_t column = 0; column < width; column += kLanes) store(row + column, load(row + column) * factor);
}

// For one query, and a panel of values.
void add_seen_values(const Matrix& weights, const float* mask, const float* panel, int64_t columns,
                     Rows output) {
  for (int64_t start = 0; start < weights.columns;) {
    int64_t end = start;
    while (end < weights.columns && mask[end] != -kInfinity) ++end;
    if (end > start)
      multiply_panel(weights.some_columns(start, end - start), panel + start * kPanelWidth, columns, output,
                     Into::kAccumulate);
    start = end + 1;
  }
}

void add_values(const Matrix& weights, Rows mask, const Matrix& v, Rows room, Rows output) {
  for (int64_t column = 0; column < v.columns; column += kPanelWidth) {
    const Matrix values = v.some_columns(column, kPanelWidth);
    const bool is_panel = v.has_f32_rows() && v.row_stride == kPanelWidth && v.columns == kPanelWidth;
    if (!is_panel) copy_to_rows(values, room);
    const float* panel = is_panel ? floats_of(v) : room.data;
    if (!mask.data) {
      multiply_panel(weights, panel, values.columns, output.from(0, column), Into::kAccumulate);
      continue;
    }
    for (int64_t query = 0; query < weights.rows; ++query)
      add_seen_values(weights.some_rows(query, 1), mask[query], panel, values.columns,
                      output.from(query, column));
  }
}

}  // namespace

void attend_few(const Head& head, int64_t first, int64_t count, KeyRange keys, const Workspace& workspace,
                Rows output) {
  const int64_t width = head.v.columns;
  const bool has_mask = head.mask.data != nullptr;
  const Rows scores = workspace.score_rows, mask = workspace.mask_rows;
  copy_to_rows(head.q.some_rows(first, count), workspace.query_rows);
  const Matrix q = workspace.query_rows.matrix(count, head.q.columns);
  RunningSoftmax softmax[kFewQueries];
  for (int64_t query = 0; query < count; ++query)
    __builtin_memset(output[query], 0, padded(width) * sizeof(float));

  for (KeyRange chunk = head.chunk_from(keys.start, keys.end); chunk.size() > 0;
       chunk = head.chunk_from(chunk.end, keys.end)) {
    const int size = chunk.size();
    head.for_each_run(chunk, [&](const Matrix& k, const Matrix& v, int64_t done) {
      score_keys(q, k, v, workspace.key_copy, scores.from(0, done));
    });
    if (has_mask) copy_to_rows(head.mask.some_rows(first, count).some_columns(chunk.start, size), mask);
    for (int64_t query = 0; query < count; ++query) {
      const ChunkScores finished =
          finish_scores(scores[query], has_mask ? mask[query] : nullptr, size, head.scaling);
      scale_row(output[query], width, weigh(scores[query], size, finished, softmax[query]));
    }
    head.for_each_run(chunk, [&](const Matrix& /*k*/, const Matrix& v, int64_t done) {
      add_values(scores.from(0, done).matrix(count, v.rows), has_mask ? mask.from(0, done) : Rows{}, v,
                 workspace.value_panel, output);
    });
  }
  for (int64_t query = 0; query < count; ++query)
    scale_row(output[query], width, softmax[query].normalizer());
}

}  // namespace tenstile::cpu::TENSTILE_ISA
