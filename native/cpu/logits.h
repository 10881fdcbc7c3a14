// The two passes over a vocabulary that are too slow for a sampler in JavaScript.
#pragma once

#include <cstdint>

namespace tenstile::cpu {

struct LogitLoops {
  // NaN if any is.
  float (*largest)(const float* logits, int64_t count);
  // Writes e^((logit - largest) / temperature). `largest` is finite, and the temperature is above 0.
  void (*weigh)(const float* logits, int64_t count, float largest, double temperature, float* weights);
};

#if defined(TENSTILE_ISA)
namespace TENSTILE_ISA {
extern const LogitLoops kLogitLoops;
}
#endif

}  // namespace tenstile::cpu
