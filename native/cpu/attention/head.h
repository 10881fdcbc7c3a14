// Attention within one batch. There are two ways, which add in the same order and so give the same bits.
#pragma once

#include "cpu/attention/faults.h"
#include "cpu/math/exponential.h"
#include "cpu/math/hyperbolic.h"
#include "cpu/matmul/kernels.h"

namespace tenstile::cpu::TENSTILE_ISA {

using math::weight_of;

struct KeyRange {
  int64_t start, end;

  TENSTILE_INLINE int64_t size() const { return end - start; }
};

// Keys are taken this many at a time, so the scores that exist at once fit in L1.
inline constexpr int64_t kKeysAtOnce = 3 * kBlockKeys;
// Up to this many queries are quicker with a lane for each key.
inline constexpr int64_t kFewQueries = most(4, kLanes / 2);

// From a product to a score.
struct Scaling {
  float scale, softcap;

  TENSTILE_INLINE Floats score(Floats product, Floats bias) const {
    if (softcap == 0) [[likely]]
      return multiply_add(product, splat(scale), bias);
    return multiply_add(math::tanh(product * (scale / softcap)), splat(softcap), bias);
  }
};

struct Head {
  Matrix q, k, v;
  // The data of each is null if it is absent.
  Matrix mask, block_table;
  Scaling scaling;

  // With a block table, a query's chunks are the same whichever others are beside it.
  TENSTILE_INLINE KeyRange chunk_from(int64_t key, int64_t end) const {
    return {key, least(end, key + kKeysAtOnce - (block_table.data ? key % kKeysAtOnce : 0))};
  }

  // Calls `visit(k, v, done)` for each run of keys whose rows are neighbours.
  template <typename Visit>
  TENSTILE_INLINE void for_each_run(KeyRange keys, const Visit& visit) const {
    if (!block_table.data)
      return visit(k.some_rows(keys.start, keys.size()), v.some_rows(keys.start, keys.size()), 0);
    for (int64_t key = keys.start; key < keys.end;) {
      const int64_t row = row_of(key);
      int64_t end = round_up(key + 1, kBlockKeys);
      while (end < keys.end && row_of(end) == row + end - key) end += kBlockKeys;
      const int64_t count = least(end, keys.end) - key;
      visit(k.some_rows(row, count), v.some_rows(row, count), key - keys.start);
      key = end;
    }
  }

  TENSTILE_INLINE int64_t row_of(int64_t key) const {
    const int64_t block = *reinterpret_cast<const int32_t*>(block_table.at(0, key / kBlockKeys));
    if (block < 0 || block >= k.rows / kBlockKeys) reject_block(block, k.rows / kBlockKeys);
    return block * kBlockKeys + key % kBlockKeys;
  }
};

// The work of one thread.
struct Workspace {
  // For attend_together. Each has a column for each query.
  Rows query_panel, score_panel, mask_panel, output_panel;
  // For kKeysAtOnce keys or values that cannot be read where they lie.
  float* key_copy;
  // For attend_few.
  Rows query_rows, score_rows, mask_rows, value_panel;
  // A row for each query of the group.
  Rows output;
};

// The softmax of scores that arrive in chunks, for each lane. Weights are relative to the peak so far.
struct RunningSoftmax {
  Floats peak = splat(-__builtin_inff());
  Floats total{};
  Mask has_seen_key{};

  // What is taken from a score before exp. Until a key is seen, every score is -Infinity.
  TENSTILE_INLINE Floats shift() const { return select(peak == -__builtin_inff(), Floats{}, peak); }
  // Seeing no key gives zeros. Seeing only scores of -Infinity gives 0 / 0, as in any softmax.
  TENSTILE_INLINE Floats normalizer() const { return select(has_seen_key, 1.0f / total, Floats{}); }
};

// What has been learnt from the scores of one chunk, for each lane.
struct ChunkScores {
  Floats peak = splat(-__builtin_inff());
  Mask has_seen_key{};

  // Scales and masks products in place. A key that is not seen gets -Infinity, whatever its product.
  TENSTILE_INLINE void finish(float* products, Scaling scaling, Floats bias, Mask is_in_range) {
    const Floats unseen = splat(-__builtin_inff());
    const Mask is_seen = is_in_range & (bias != unseen);
    const Floats score = select(is_seen, scaling.score(load(products), bias), unseen);
    store(products, score);
    peak = larger(peak, score);
    has_seen_key |= is_seen;
  }
};

// Writes `workspace.output` for up to kPanelWidth queries from `first`, with a lane for each. `keys` covers
// all their `ranges`. Returns false if a result is not finite, as a key that its query does not see may
// cause.
bool attend_together(const Head& head, int64_t first, int64_t count, const KeyRange* ranges, KeyRange keys,
                     const Workspace& workspace);

// Writes `output` for up to kFewQueries queries from `first`, which all see `keys`, with a lane for each key.
// It never uses an unseen key's value.
void attend_few(const Head& head, int64_t first, int64_t count, KeyRange keys, const Workspace& workspace,
                Rows output);

}  // namespace tenstile::cpu::TENSTILE_ISA
