// Attention, a tile of keys at a time. Scores never leave DST, and the weighted values wait in kKept, to be
// rescaled whenever a query meets a larger score.
#pragma once

#include "api/compute/matmul.h"

#include "compute/bf16.h"
#include "compute/exact_product.h"
#include "compute/exponentials.h"
#include "math/divide.h"

namespace tenstile {

// Where the two products are taken.
enum class Unit { kMatrix, kVector };

constexpr uint32_t kStateTiles = 3;
// Before the state is loaded, its tiles are free.
constexpr uint32_t kHidingTile = kStateTile;

#ifdef TRISC_MATH
template <Unit kUnit>
struct Scores : Exponentials<kStateTile + 2> {
  static void scale(uint32_t bits) {
    for_each_vector([&] { store(kValueTile, math::mul(load<vFloat>(kValueTile), splat<vFloat>(bits))); });
  }

  // A hidden score is selected and not added, since an unseen key's score may be anything.
  static void add_mask() {
    for_each_vector([] {
      const vFloat mask = load<vFloat>(kHidingTile);
      vFloat score = math::add(load<vFloat>(kValueTile), mask);
      v_if ((math::bits(mask) ^ splat<vInt>(kMinusInfinityBits)) == 0) score = splat<vFloat>(kHiddenBits);
      v_endif;
      store(kValueTile, score);
    });
  }

  // For each four rows, the first vector of the bounds has their first keys and the second their ends.
  static void hide_out_of_bounds(uint32_t first_key) {
    for_each_four_rows([&](uint32_t) {
      const vInt origin = splat<vInt>(first_key);
      const vInt first = load<vInt>(kHidingTile, 0) - origin;
      const vInt last = load<vInt>(kHidingTile, 1) - origin - 1;
      replace_outside(first, last, splat<vInt>(kHiddenBits));
    });
  }

  // Makes scores into weights.
  static void weigh() {
    if constexpr (kUnit == Unit::kVector) set_marks_aside();
    for_each_four_rows([](uint32_t) {
      store(kChange, total_of_rows<Larger<F32>, kValueTile>());
      rescale<0, 1, 8, 9>();
    });
    exponentiate();
    if constexpr (kUnit == Unit::kVector) {
      add_marked_weights();
    } else {
      add_rounded_weights();
    }
  }

  // A query that saw no key has sums of zero, which stay so. Any other has a weight of 1, unless all its
  // scores are -inf.
  static void invert_sum() {
    fold_columns<Plus<F32>, kSum>();
    for_each_vector([] {
      vFloat inverse = math::reciprocal(load<vFloat>(kSum));
      v_if (sfpi::exexp(load<vFloat>(kSum)) < -1) inverse = math::not_a_number();
      v_endif;
      store(kChange, math::where(load<vInt>(kSum), math::bits(inverse), splat<vInt>(0)));
    });
  }

 private:
  static constexpr uint32_t kHiddenBits = kUnit == Unit::kVector ? kAbsentBits : kMinusInfinityBits;
  static constexpr uint32_t kMarks = kStateTile + kStateTiles;
  static constexpr uint32_t kTf32Step = 1 << 13;

  static void set_marks_aside() {
    for_each_vector([] {
      const vInt presence = load<vInt>(kValueTile) ^ splat<vInt>(kAbsentBits);
      store(kMarks, presence);
      store(kValueTile, math::where(presence, load<vInt>(kValueTile), splat<vInt>(kMinusInfinityBits)));
    });
  }

  // Every key that is seen adds something to the sum.
  static void add_marked_weights() {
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

  // Weights are rounded to what the matrix unit reads, so that their sum is true.
  static void add_rounded_weights() {
    for_each_vector([] {
      vInt weight = load<vInt>(kValueTile);
      v_if (math::is_nan(math::from_bits(weight)) == 0) {
        weight = (weight + splat<vInt>(kTf32Step / 2)) & splat<vInt>(0 - kTf32Step);
      }
      v_endif;
      store(kValueTile, weight);
      store(kSum, math::add(load<vFloat>(kSum), math::from_bits(weight)));
    });
  }
};
#endif

template <Unit kUnit, typename Body>
class Attention {
 public:
  explicit Attention(Arguments& arguments)
      : value_tiles_(tiles_in(Walk(arguments).columns())),
        slot_(arguments.next()),
        depth_tiles_(arguments.next()),
        scale_bits_(arguments.next()),
        masked_(arguments.next() != 0),
        bf16_buffers_(arguments.next()) {}

  void run() const {
    if constexpr (kUnit == Unit::kMatrix) {
      ckernel::compute_kernel_hw_startup<ckernel::SrcOrder::Reverse>(kOutput, kOutput, kOutput);
    } else {
      ckernel::compute_kernel_hw_startup(kOutput, kOutput);
    }
    for (uint32_t index = 0; index < Walk::tiles(); index += value_tiles_) attend();
  }

 private:
  // One tile's worth of queries.
  void attend() const {
    ckernel::cb_wait_front(kBounds, 1);
    const uint32_t first = ckernel::read_tile_value(kBounds, 0, kFirstKeyTile);
    const uint32_t end = ckernel::read_tile_value(kBounds, 0, kEndKeyTile);
    const uint32_t seen_from = ckernel::read_tile_value(kBounds, 0, kSeenByAllFrom);
    const uint32_t seen_up_to = ckernel::read_tile_value(kBounds, 0, kSeenByAllUpTo);
    ckernel::cb_wait_front(kLeft, slot_);
    for (uint32_t tile = first; tile < end; ++tile) {
      const uint32_t first_key = tile * kTileSide;
      score(first_key, seen_from <= first_key && first_key + kTileSide <= seen_up_to);
      weigh(tile == first);
      add_values(tile == first);
    }
    ckernel::cb_pop_front(kLeft, slot_);
    ckernel::cb_pop_front(kBounds, 1);
    finish();
  }

  void score([[maybe_unused]] uint32_t first_key, bool seen_by_all) const {
    ckernel::cb_wait_front(kRight, slot_);
    acquire_dst();
    multiply_keys();
    ckernel::cb_pop_front(kRight, slot_);
    MATH((Scores<kUnit>::scale(scale_bits_)));
    if (masked_) {
      take_tiles(kMask, kHidingTile);
      widen_if_bf16(kMask, kHidingTile);
      MATH((Scores<kUnit>::add_mask()));
    }
    if (seen_by_all) return;
    load_tile(kBounds, kHidingTile);
    MATH((Scores<kUnit>::hide_out_of_bounds(first_key)));
  }

  // The vector unit gets its keys transposed already.
  void multiply_keys() const {
    if constexpr (kUnit == Unit::kMatrix) {
      ckernel::reconfig_data_format<ckernel::SrcOrder::Reverse>(kLeft, kRight);
      ckernel::matmul_init(kLeft, kRight, /*transpose=*/true);
      for (uint32_t deep = 0; deep < depth_tiles_; ++deep)
        ckernel::matmul_tiles(kLeft, kRight, deep, deep, kValueTile);
    } else {
      MATH((fill_tile<kValueTile>(0)));
      for (uint32_t deep = 0; deep < depth_tiles_; ++deep) {
        load_factors(kLeft, deep, kRight, deep);
        MATH((add_exact_product<Absent::kNever>()));
      }
    }
  }

  void multiply_values(uint32_t tile, [[maybe_unused]] bool first) const {
    if constexpr (kUnit == Unit::kMatrix) {
      ckernel::reconfig_data_format<ckernel::SrcOrder::Reverse>(kWeights, kValues);
      ckernel::matmul_init(kWeights, kValues);
      ckernel::matmul_tiles(kWeights, kValues, 0, tile, kValueTile);
    } else {
      if (first) {
        MATH((fill_tile<kValueTile>(0)));
      }
      load_factors(kWeights, 0, kValues, tile);
      MATH((add_exact_product<Absent::kSkipped>()));
    }
  }

  void load_factors(uint32_t left, uint32_t left_index, uint32_t right, uint32_t right_index) const {
    load_tile(left, kLeftTile, left_index);
    widen_if_bf16(left, kLeftTile);
    load_tile(right, kRightTile, right_index);
    widen_if_bf16(right, kRightTile);
  }

  void widen_if_bf16(uint32_t buffer, uint32_t dst_tile) const {
    if ((bf16_buffers_ >> buffer & 1) != 0) widen_tile<Order::kKept>(dst_tile);
  }

  static void weigh(bool first) {
    if (first) {
      MATH((Scores<kUnit>::start()));
    } else {
      take_tiles(kState, kStateTile, kStateTiles);
    }
    MATH((Scores<kUnit>::weigh()));
    hand_dst_to_packer();
    push_tiles(kWeights, kValueTile);
    push_tiles(kState, kStateTile, kStateTiles);
    release_dst();
  }

  // Loads the next tile of weighted values, times the last tile of the state.
  static void take_scaled_sums() {
    take_tiles(kKept, kValueTile);
    load_tile(kState, kStateTile, kStateTiles - 1);
    MATH((scale_value<kStateTile>()));
  }

  void add_values(bool first) const {
    ckernel::cb_wait_front(kState, kStateTiles);
    ckernel::cb_wait_front(kWeights, 1);
    ckernel::cb_wait_front(kValues, slot_);
    for (uint32_t tile = 0; tile < value_tiles_; ++tile) {
      acquire_dst();
      if (!first) take_scaled_sums();
      multiply_values(tile, first);
      finish_into(kKept, kValueTile);
    }
    ckernel::cb_pop_front(kValues, slot_);
    ckernel::cb_pop_front(kWeights, 1);
  }

  void finish() const {
    acquire_dst();
    take_tiles(kState, kStateTile, kStateTiles);
    MATH((Scores<kUnit>::invert_sum()));
    finish_into(kState, kStateTile, kStateTiles);
    ckernel::cb_wait_front(kState, kStateTiles);
    for (uint32_t tile = 0; tile < value_tiles_; ++tile) {
      acquire_dst();
      take_scaled_sums();
      finish_with<Body>();
    }
    ckernel::cb_pop_front(kState, kStateTiles);
  }

  uint32_t value_tiles_;
  uint32_t slot_;
  uint32_t depth_tiles_;
  uint32_t scale_bits_;
  bool masked_;
  // A bit for each circular buffer whose tiles must be widened.
  uint32_t bf16_buffers_;
};

template <Unit kUnit, typename Body>
void attention() {
  Arguments arguments;
  Attention<kUnit, Body>(arguments).run();
}

}  // namespace tenstile
