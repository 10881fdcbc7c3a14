// The sizes of attention, and what its two units share: scaling and hiding scores.
#pragma once

#include "compute/bf16.h"

namespace tenstile {

// In tiles, but for `rows`.
struct Head {
  Head(const Walk& walk, Arguments& arguments)
      : rows(lesser(walk.rows(), kTileSide)),
        width(tiles_in(walk.columns())),
        depth(arguments.next()),
        scale_bits(arguments.next()),
        scales_first(arguments.next() != 0),
        exponent_bits(arguments.next()),
        doubling_bits(arguments.next()),
        bf16_buffers(arguments.next()) {}

  // Loads a tile as f32.
  void load_wide(uint32_t buffer, uint32_t dst_tile, uint32_t index = 0) const {
    load_tile(buffer, dst_tile, index);
    if ((bf16_buffers >> buffer & 1) != 0) widen_tile(dst_tile);
  }

  uint32_t rows;
  uint32_t width;
  uint32_t depth;
  uint32_t scale_bits;
  // Otherwise the scale is part of the next, which takes a difference of scores to an exponent of 2.
  bool scales_first;
  uint32_t exponent_bits;
  // Its inverse.
  uint32_t doubling_bits;
  // A bit for each circular buffer whose tiles must be widened.
  uint32_t bf16_buffers;
};

#ifdef TRISC_MATH
// Works on one DST tile of scores. What hides them is in a later one.
template <uint32_t kHidingTile, uint32_t kHiddenBits>
struct Scores {
  template <typename Body>
  static void for_each_score(const Head& head, uint32_t tile, const Body& body) {
    const uint32_t rows = head.rows;
    from_first_vector([&] { math::for_vectors_of(rows, body); }, tile);
  }

  static void scale(const Head& head, uint32_t tile) {
    const uint32_t bits = head.scale_bits;
    for_each_score(head, tile, [=] { store(0, math::mul(load<vFloat>(0), splat<vFloat>(bits))); });
  }

  // A hidden score is selected and not added, since an unseen key's score may be anything. NaN is made
  // positive, and so the largest.
  static void add_mask(const Head& head, uint32_t tile) {
    for_each_score(head, tile, [=] {
      const vFloat mask = load<vFloat>(kHidingTile - tile);
      vFloat score = math::add(load<vFloat>(0), mask);
      v_if (math::bits(math::infinity()) < math::bits(math::magnitude(score))) score = math::not_a_number();
      v_endif;
      v_if ((math::bits(mask) ^ splat<vInt>(kMinusInfinityBits)) == 0) score = splat<vFloat>(kHiddenBits);
      v_endif;
      store(0, score);
    });
  }

  // For each four rows, the first vector of the bounds has their first keys and the second their ends.
  static void hide_out_of_bounds(const Head& head, uint32_t tile, uint32_t first_key) {
    const auto hide = [=](uint32_t) {
      const vInt origin = splat<vInt>(first_key);
      const vInt first = load<vInt>(kHidingTile - tile, 0) - origin;
      const vInt last = load<vInt>(kHidingTile - tile, 1) - origin - 1;
      replace_outside(first, last, splat<vInt>(kHiddenBits));
    };
    for_each_four_rows(hide, head.rows, tile);
  }
};
#endif

}  // namespace tenstile
