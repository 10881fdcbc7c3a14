// Sums of squares, at any scale. A line is multiplied by a power of two that brings its largest value so far
// near 1, so its squares neither overflow nor underflow.
#pragma once

#include "compute/totals.h"
#include "math/cast.h"
#include "math/divide.h"

#ifdef TRISC_MATH
namespace tenstile {

// Between these, both the scale and its inverse are normal numbers.
constexpr uint32_t kLeastScaledBits = 0x01000000;
constexpr uint32_t kMostScaledBits = 0x7f000000;

sfpi_inline vFloat scale_for(vFloat largest) {
  const vFloat bounded = math::smaller(largest, splat<vFloat>(kMostScaledBits));
  return math::twice_inverse_power(math::larger(bounded, splat<vFloat>(kLeastScaledBits)));
}

// The sum of squares about the mean, from the sums of the deviations from a pivot and of their squares. The
// shift is the mean's own deviation.
sfpi_inline vFloat squares_about_mean(vFloat shift, vFloat deviations, vFloat squares) {
  return math::maximum(math::mad(math::neg(shift), deviations, squares), splat<vFloat>(0));
}

// The mean and variance of a line, in one sweep. Deviations are taken from the first chunk's mean, and what
// that misses is corrected at the end, so a large mean costs no accuracy.
struct Moments {
  static constexpr uint32_t kScale = kStateTile;
  static constexpr uint32_t kSquares = kStateTile + 1;
  static constexpr uint32_t kMinusPivot = kStateTile + 2;
  static constexpr uint32_t kDeviations = kStateTile + 3;
  // During a survey, the chunk's largest magnitude.
  static constexpr uint32_t kLargest = kStateTile + 4;

  static void start(const Line&) {
    fill_tile<kScale>(~kLeastScaledBits & kInfinityBits);
    clear_tiles<kSquares, 3>();
  }

  // The inverse of the scale.
  static sfpi_inline vFloat unit() {
    return math::from_bits(math::high_bits(0x7f000000) - load<vInt>(kScale));
  }

  static void start_survey() { clear_tiles<kLargest, 3>(); }

  static void survey(Extent extent) {
    replace_padding(extent, 0);
    for_each_vector([] {
      const vFloat value = load<vFloat>(kValueTile);
      ChunkSum::add(value);
      store(kLargest, math::larger(load<vFloat>(kLargest), math::magnitude(value)));
    });
  }

  static void finish_survey(const Line& line, const Chunk& chunk) {
    fold_tile<LargerBits, kLargest>(line);
    for_each_vector([] {
      const vFloat scale = math::smaller(load<vFloat>(kScale), scale_for(load<vFloat>(kLargest)));
      const vFloat change = math::mul(scale, unit());
      store(kScale, scale);
      store(kSquares, math::mul(math::mul(load<vFloat>(kSquares), change), change));
      store(kMinusPivot, math::mul(load<vFloat>(kMinusPivot), change));
      store(kDeviations, math::mul(load<vFloat>(kDeviations), change));
    });
    if (!chunk.is_first) return;
    ChunkSum::fold(line);
    for_each_vector_with([&] { return math::inverse(math::to_float(splat<vInt>(0 - chunk.elements))); },
                         [](vFloat minus_share) {
                           const vFloat scaled = math::mul(ChunkSum::total(), load<vFloat>(kScale));
                           store(kMinusPivot, math::mul(math::mul(scaled, minus_share), ChunkSum::unit()));
                         });
  }

  static sfpi_inline vFloat deviation() {
    return math::mad(load<vFloat>(kValueTile), load<vFloat>(kScale), load<vFloat>(kMinusPivot));
  }

  static void add(const Line& line, const Tile& tile) {
    const Extent extent = line.extent_of(tile);
    if (extent.full()) return for_each_vector([] { add_deviation(deviation()); });
    for_each_vector([] { store(kValueTile, deviation()); });
    replace_padding(extent, 0);
    for_each_vector([] { add_deviation(load<vFloat>(kValueTile)); });
  }

  // Leaves the sum of squares about the mean in kSquares.
  static void settle(const Line& line) {
    fold_tile<Plus<F32>, kDeviations>(line);
    fold_tile<Plus<F32>, kSquares>(line);
    const uint32_t count = line.count_bits;
    for_each_vector([&] {
      const vFloat shift = math::div(load<vFloat>(kDeviations), splat<vFloat>(count));
      store(kSquares, squares_about_mean(shift, load<vFloat>(kDeviations), load<vFloat>(kSquares)));
    });
  }

 private:
  using ChunkSum = WideSum<kLargest + 1>;

  static sfpi_inline void add_deviation(vFloat deviation) {
    store(kDeviations, math::add(load<vFloat>(kDeviations), deviation));
    store(kSquares, math::mad(deviation, deviation, load<vFloat>(kSquares)));
  }
};

}  // namespace tenstile
#endif
