// The running maximum and sum of exponentials of a line, which softmax and attention share.
#pragma once

#include "compute/line.h"
#include "compute/operators.h"
#include "math/exp.h"

#ifdef TRISC_MATH
namespace tenstile {

template <uint32_t ChangeTile>
struct Exponentials {
  static constexpr uint32_t kLargest = kStateTile;
  static constexpr uint32_t kSum = kStateTile + 1;
  // During a survey the largest value of the chunk. After it, what earlier sums were multiplied by.
  static constexpr uint32_t kChange = ChangeTile;

  // Starting from a finite value keeps -inf from being taken from itself.
  static void start() {
    fill_tile<kSum>(0);
    fill_tile<kLargest>(kLowestFiniteBits);
  }

  static void start_survey() { fill_tile<kChange>(kLowestFiniteBits); }
  static void survey(Extent extent) { accumulate<Larger<F32>, kChange>(extent); }

  // Takes in the survey's result. It works on one vector, for those that are known to hold the same.
  template <uint32_t... Vectors>
  static sfpi_inline void rescale() {
    const vFloat largest = math::maximum(load<vFloat>(kLargest), load<vFloat>(kChange));
    const vFloat difference = math::sub(load<vFloat>(kLargest), largest);
    store_vectors<kLargest, Vectors...>(largest);
    const vFloat change = math::exp(difference);
    store_vectors<kChange, Vectors...>(change);
    (store(kSum, math::mul(load<vFloat>(kSum, Vectors), change), Vectors), ...);
  }

  [[gnu::noinline]] static void exponentiate() {
    from_first_vector([] {
      math::hold(math::kExpConstants);
#pragma GCC unroll 1
      for (uint32_t vector = 0; vector < math::kRowsPerTile; ++vector, math::next_row()) {
        const vFloat shifted = math::sub(load<vFloat>(kValueTile), load<vFloat>(kLargest));
        store(kValueTile, math::exp<math::Tuning<math::kF32, math::kExpConstants>>(shifted));
      }
    });
  }
};

}  // namespace tenstile
#endif
