// Sums of squares, at any scale. A line is multiplied by a power of two that brings its largest value so far
// near 1, so its squares neither overflow nor underflow.
#pragma once

#include "compute/totals.h"
#include "math/cast.h"
#include "math/divide.h"

#ifdef TRISC_MATH
namespace tenstile {

template <uint32_t SurveyTile>
struct Squares {
  static constexpr uint32_t kScale = kStateTile;
  static constexpr uint32_t kSquares = kStateTile + 1;
  // During a survey, the chunk's largest magnitude.
  static constexpr uint32_t kLargest = SurveyTile;

  // Values far below `floor_bits` need not be told from zero.
  static void start_scale(uint32_t floor_bits) {
    const uint32_t largest = floor_bits < kLeastBits ? kLeastBits : lesser(floor_bits, kMostBits);
    fill_tile<kScale>(~largest & kInfinityBits);
  }

  static sfpi_inline void survey_value(vFloat value) {
    store(kLargest, math::larger(load<vFloat>(kLargest), math::magnitude(value)));
  }

  static void fold_survey(const Line& line) { fold_tile<LargerMagnitude, kLargest>(line); }

  // Takes in the survey's result, and gives what the scale was multiplied by.
  static sfpi_inline vFloat rescale() {
    const vFloat largest = math::smaller(load<vFloat>(kLargest), splat<vFloat>(kMostBits));
    const vFloat scale = math::smaller(load<vFloat>(kScale), math::twice_inverse_power(largest));
    const vFloat change = math::mul(scale, unit());
    store(kScale, scale);
    store(kSquares, math::mul(math::mul(load<vFloat>(kSquares), change), change));
    return change;
  }

  // The inverse of the scale.
  static sfpi_inline vFloat unit() {
    return math::from_bits(math::high_bits(0x7f000000) - load<vInt>(kScale));
  }

 private:
  // Between these, both the scale and its inverse are normal numbers.
  static constexpr uint32_t kLeastBits = 0x01000000;
  static constexpr uint32_t kMostBits = 0x7f000000;

  struct LargerMagnitude {
    using Value = vFloat;
    static sfpi_inline Value combine(Value a, Value b) { return math::larger(a, b); }
  };
};

// The mean and variance of a line, in one pass. Deviations are taken from the first chunk's mean, and what
// that misses is corrected at the end, so a large mean costs no accuracy.
struct Moments : Squares<kStateTile + 4> {
  static constexpr uint32_t kMinusPivot = kStateTile + 2;
  static constexpr uint32_t kDeviations = kStateTile + 3;

  static void start(uint32_t floor_bits) {
    start_scale(floor_bits);
    clear_tiles<kSquares, 3>();
  }

  static void start_survey() { clear_tiles<kLargest, 3>(); }

  static void survey(Extent extent) {
    replace_padding(extent, 0);
    for_each_vector([] {
      const vFloat value = load<vFloat>(kValueTile);
      ChunkSum::add(value);
      survey_value(value);
    });
  }

  static void finish_survey(const Line& line, const Chunk& chunk) {
    fold_survey(line);
    for_each_vector([] {
      const vFloat change = rescale();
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

 private:
  using ChunkSum = WideSum<kLargest + 1>;

  static sfpi_inline void add_deviation(vFloat deviation) {
    store(kDeviations, math::add(load<vFloat>(kDeviations), deviation));
    store(kSquares, math::mad(deviation, deviation, load<vFloat>(kSquares)));
  }
};

}  // namespace tenstile
#endif
