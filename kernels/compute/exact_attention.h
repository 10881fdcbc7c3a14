// Attention's arithmetic in true f32, on the vector unit, a tile of keys at a time.
#pragma once

#include "compute/exact_product.h"
#include "compute/exponentials.h"
#include "compute/heads.h"
#include "math/divide.h"

namespace tenstile {

struct ExactAttention {
  static constexpr uint32_t kKeyTiles = 1;
  static constexpr uint32_t kFirstStateTile = kStateTile;
  static constexpr uint32_t kStateTiles = 3;
  // Before the state is loaded, its tiles are free. Products use them too.
  static constexpr uint32_t kHidingTile = kStateTile;
  static constexpr uint32_t kHiddenBits = kAbsentBits;
  static constexpr bool kIsExact = true;

  static void start_up() { ckernel::compute_kernel_hw_startup(kOutput, kOutput); }

  // The keys come transposed already.
  static void multiply_keys(const Head& head, uint32_t queries, uint32_t keys, uint32_t count) {
    MATH((fill_tile<kValueTile>(count == 0 ? kAbsentBits : 0)));
    for (uint32_t deep = 0; deep < count * head.depth; ++deep) {
      head.load_wide(kLeft, kLeftTile, queries * head.depth + deep);
      head.load_wide(kRight, kRightTile, keys * head.depth + deep);
      MATH((add_exact_product<Absent::kNever>(head.rows)));
    }
  }

  static void multiply_values(const Head& head, uint32_t column, uint32_t keys, uint32_t count) {
    if (count == 0) return;
    load_tile(kWeights, kLeftTile);
    head.load_wide(kValues, kRightTile, keys * head.width + column);
    MATH((add_exact_product<Absent::kSkipped>(head.rows)));
  }

#ifdef TRISC_MATH
  // Makes scores into weights. Every key that is seen adds something to the sum.
  static void weigh(const Head&, uint32_t, bool is_first) {
    if (is_first) State::start();
    for_each_vector([] {
      const vInt presence = load<vInt>(kValueTile) ^ splat<vInt>(kAbsentBits);
      store(kMarks, presence);
      store(kValueTile, math::where(presence, load<vInt>(kValueTile), splat<vInt>(kMinusInfinityBits)));
    });
    for_each_four_rows([](uint32_t) {
      store(State::kChange, total_of_rows<Larger<F32>, kValueTile>());
      State::rescale<0, 1, 8, 9>();
    });
    State::exponentiate();
    for_each_vector([] {
      vFloat weight = load<vFloat>(kValueTile);
      vFloat term = math::add(weight, splat<vFloat>(kSmallestNormalBits));
      v_if (load<vInt>(kMarks) == 0) {
        weight = splat<vFloat>(kAbsentBits);
        term = math::zero();
      }
      v_endif;
      store(kValueTile, weight);
      store(kSum, math::add(load<vFloat>(kSum), term));
    });
  }

  // A query that saw no key has sums of zero, which stay so. Any other has a weight of 1, unless all its
  // scores are -inf.
  static void invert_sum(const Head&) {
    fold_columns<Plus<F32>, kSum>();
    for_each_vector([] {
      vFloat inverse = math::reciprocal(load<vFloat>(kSum));
      v_if (sfpi::exexp(load<vFloat>(kSum)) < -1) inverse = math::not_a_number();
      v_endif;
      store(kSum, math::where(load<vInt>(kSum), math::bits(inverse), splat<vInt>(0)));
    });
  }

  static void rescale_value(const Head&) { scale_value<State::kChange>(); }
  static void normalize_value(const Head&) { scale_value<kSum>(); }

 private:
  using State = Exponentials<kStateTile + 2>;
  static constexpr uint32_t kSum = State::kSum;
  static constexpr uint32_t kMarks = kStateTile + kStateTiles;
#endif
};

}  // namespace tenstile
