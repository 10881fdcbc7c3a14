// Attention within one batch.
#pragma once

#include "cpu/matmul/kernels.h"

namespace tenstile::cpu::TENSTILE_ISA {

struct KeyRange {
  int64_t start, end;
};

struct Head {
  Matrix q, k, v;
  // Its data is null if there is no mask.
  Matrix mask;
  float scale;
};

// Keys are taken this many at a time, so the scores that exist at once fit in L1.
inline constexpr int64_t kKeysAtOnce = 96;

// The work of one thread. A "panel" has a column for each query of a group.
struct Workspace {
  Rows query_panel, score_panel, mask_panel, output_panel;
  // A row for each query of the group.
  Rows output;
  // For one query, and for kKeysAtOnce keys or values, that cannot be read where they lie.
  float *query_copy, *key_copy;
};

// The softmax of scores that arrive in chunks, for each lane. Weights are relative to the peak so far.
struct RunningSoftmax {
  Floats peak = splat(-__builtin_inff());
  Floats total{};

  // What is taken from a score before exp. Until a key is seen, every score is -Infinity.
  TENSTILE_INLINE Floats shift() const { return select(peak == -__builtin_inff(), Floats{}, peak); }
  TENSTILE_INLINE Floats normalizer() const { return select(total == 0.0f, Floats{}, 1.0f / total); }
};

// Scaled and masked, or -Infinity for a key that is not seen, whatever its product.
TENSTILE_INLINE Floats score_of(Floats product, float scale, Floats bias, Mask is_in_range) {
  const Floats unseen = splat(-__builtin_inff());
  return select(is_in_range & (bias != unseen), multiply_add(product, splat(scale), bias), unseen);
}

// Writes `workspace.output` for up to kPanelWidth queries from `first`, with a lane for each. `keys` covers
// all their `ranges`. Returns false if a result is not finite, as a key that its query does not see may
// cause.
bool attend_together(const Head& head, int64_t first, int64_t count, const KeyRange* ranges, KeyRange keys,
                     const Workspace& workspace);

// Writes one query's result, with a lane for each key. It never uses an unseen key's value.
void attend_alone(const Head& head, int64_t query, KeyRange keys, const Workspace& workspace, float* output);

}  // namespace tenstile::cpu::TENSTILE_ISA
