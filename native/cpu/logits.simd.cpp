#include "cpu/logits.h"

#include <cfloat>

#include "cpu/math/exponential.h"
#include "cpu/problem.h"

namespace tenstile::cpu::TENSTILE_ISA {
namespace {

float largest(const float* logits, int64_t count) {
  Floats peaks = splat(-math::kInfinity);
  Mask has_nan{};
  for (int64_t at = 0; at < count; at += kLanes) {
    const Floats some = at + kLanes <= count ? load(logits + at) : load_first(logits + at, count - at, peaks);
    peaks = larger(peaks, some);
    has_nan |= is_nan(some);
  }
  return any(has_nan) ? __builtin_nanf("") : largest_lane(peaks);
}

void weigh(const float* logits, int64_t count, float peak, double temperature, float* weights) {
  // Neither 0 nor infinity, which would make NaN of a banned token or of the likeliest.
  const double inverse = 1 / temperature;
  const auto scale = static_cast<float>(inverse < FLT_MIN ? FLT_MIN : inverse > FLT_MAX ? FLT_MAX : inverse);
  const auto weights_of = [&](Floats some) { return math::weight_of((some - peak) * scale); };
  int64_t at = 0;
  for (; at + kLanes <= count; at += kLanes) store(weights + at, weights_of(load(logits + at)));
  if (at < count) store_first(weights + at, weights_of(load_first(logits + at, count - at)), count - at);
}

}  // namespace

constinit const LogitLoops kLogitLoops{largest, weigh};

}  // namespace tenstile::cpu::TENSTILE_ISA
