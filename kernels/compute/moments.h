// The mean and variance of a line, in one pass. Deviations are taken from the first chunk's mean, and what
// that misses is corrected at the end, so a large mean costs no accuracy.
#pragma once

#include "compute/line.h"
#include "compute/operators.h"
#include "math/cast.h"
#include "math/divide.h"

#ifdef TRISC_MATH
namespace tenstile {

struct Moments {
  static constexpr uint32_t kPivot = kStateTile;
  static constexpr uint32_t kDeviations = kStateTile + 1;
  static constexpr uint32_t kSquares = kStateTile + 2;

  static void start() { fill_state(0); }

  static void start_survey() {}
  static void survey(Extent extent) { accumulate<Plus<F32>, kPivot>(extent); }

  static void finish_survey(const Line& line, uint32_t elements) {
    fold_tile<Plus<F32>, kPivot>(line);
    for_each_vector([&] {
      const vFloat count = math::to_float(splat<vInt>(elements));
      store(kPivot, math::div(load<vFloat>(kPivot), count));
    });
  }

  static void add(const Line& line, const Tile& tile) {
    for_each_vector([] { store(kValueTile, math::sub(load<vFloat>(kValueTile), load<vFloat>(kPivot))); });
    replace_padding(line.extent_of(tile), 0);
    for_each_vector([] {
      const vFloat deviation = load<vFloat>(kValueTile);
      store(kDeviations, math::add(load<vFloat>(kDeviations), deviation));
      store(kSquares, math::mad(deviation, deviation, load<vFloat>(kSquares)));
    });
  }

  // Leaves the mean's distance from the pivot in kDeviations, and the sum of squares about the mean in
  // kSquares.
  static void settle(const Line& line) {
    fold_tile<Plus<F32>, kDeviations>(line);
    fold_tile<Plus<F32>, kSquares>(line);
    const uint32_t count = line.count_bits;
    for_each_vector([&] {
      const vFloat shift = math::div(load<vFloat>(kDeviations), splat<vFloat>(count));
      const vFloat squares = math::mad(math::neg(shift), load<vFloat>(kDeviations), load<vFloat>(kSquares));
      store(kDeviations, shift);
      store(kSquares, math::maximum(squares, splat<vFloat>(0)));
    });
  }
};

}  // namespace tenstile
#endif
