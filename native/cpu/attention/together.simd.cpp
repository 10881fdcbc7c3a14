// Scores and results are computed transposed. The softmax then needs no sum across lanes, the weights come
// out as the panel that the second product wants, and keys and values are read where they lie.
#include "cpu/attention/head.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

using math::kInfinity;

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

// Scales and masks the scores in place.
ChunkScores finish_scores(const Head& head, Rows scores, Rows mask, int keys, const Visible visible) {
  const Scaling scaling = head.scaling;
  const bool has_mask = head.mask.data != nullptr;
  ChunkScores chunk;
  for (int key = 0; key < keys; ++key) {
    const Floats bias = has_mask ? load(mask[key]) : Floats{};
    chunk.finish(scores[key], scaling, bias, (visible.start <= key) & (visible.end > key));
  }
  return chunk;
}

// Turns scores into weights in place, and returns the factor by which earlier weights have shrunk.
Floats weigh(Rows scores, int keys, const ChunkScores& chunk, RunningSoftmax& softmax) {
  const Floats earlier_peak = softmax.peak;
  softmax.peak = larger(earlier_peak, chunk.peak);
  softmax.has_seen_key |= chunk.has_seen_key;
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

  for (KeyRange next = head.chunk_from(keys.start, keys.end); next.size() > 0;
       next = head.chunk_from(next.end, keys.end)) {
    const int64_t key = next.start;
    const int chunk = next.size();
    head.for_each_run(next, [&](const Matrix& k, const Matrix& /*v*/, int64_t done) {
      multiply_panel(as_f32(k, workspace.key_copy), workspace.query_panel.data, count, scores.from(done, 0),
                     Into::kOverwrite);
    });
    if (head.mask.data) {
      copy_to_rows(head.mask.some_rows(first, count).some_columns(key, chunk).transposed(),
                   workspace.mask_panel);
    }
    for (int64_t query = 0; query < count; query += kLanes) {
      const Visible visible(ranges + query, count - query, key);
      const Rows column = scores.from(0, query);
      const ChunkScores finished =
          finish_scores(head, column, workspace.mask_panel.from(0, query), chunk, visible);
      const Floats shrink = weigh(column, chunk, finished, softmax[query / kLanes]);
      if (key > keys.start) scale_column(output.from(0, query), width, shrink);
    }
    head.for_each_run(next, [&](const Matrix& /*k*/, const Matrix& v, int64_t done) {
      multiply_panel(as_f32(v, workspace.key_copy).transposed(), scores[done], count, output,
                     key + done == keys.start ? Into::kOverwrite : Into::kAccumulate);
    });
  }

  bool is_finite = true;
  for (int64_t query = 0; query < count; query += kLanes) {
    is_finite &= scale_column(output.from(0, query), width, softmax[query / kLanes].normalizer());
  }
  copy_to_rows(output.matrix(width, count).transposed(), workspace.output);
  return is_finite;
}

}  // namespace tenstile::cpu::TENSTILE_ISA
