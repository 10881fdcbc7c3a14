// Attention's arithmetic on the matrix unit, six tiles of keys at a time. Weights are worked out to no more
// bits than the unit reads of them.
#pragma once

#include "api/compute/matmul.h"

#include "compute/heads.h"
#include "compute/operators.h"
#include "math/divide.h"
#include "math/exp.h"

namespace tenstile {

template <uint32_t kFractionBits>
struct MatrixAttention {
  static constexpr uint32_t kKeyTiles = 6;
  static constexpr uint32_t kFirstStateTile = kKeyTiles;
  static constexpr uint32_t kStateTiles = 1;
  static constexpr uint32_t kHidingTile = kFirstStateTile + 1;
  static constexpr uint32_t kHiddenBits = 0xff800000;
  static constexpr bool kIsExact = false;

  static void start_up() {
    ckernel::compute_kernel_hw_startup<ckernel::SrcOrder::Reverse>(kOutput, kOutput, kOutput);
  }

  static void multiply_keys(const Head& head, uint32_t queries, uint32_t keys, uint32_t count) {
    ckernel::reconfig_data_format<ckernel::SrcOrder::Reverse>(kLeft, kRight);
    ckernel::matmul_init(kLeft, kRight, /*transpose=*/true);
    for (uint32_t tile = 0; tile < count; ++tile) {
      for (uint32_t deep = 0; deep < head.depth; ++deep)
        ckernel::matmul_tiles(kLeft, kRight, queries * head.depth + deep, (keys + tile) * head.depth + deep,
                              tile);
    }
  }

  static void multiply_values(const Head& head, uint32_t column, uint32_t keys, uint32_t count) {
    ckernel::reconfig_data_format<ckernel::SrcOrder::Reverse>(kWeights, kValues);
    ckernel::matmul_init(kWeights, kValues);
    for (uint32_t tile = 0; tile < count; ++tile)
      ckernel::matmul_tiles(kWeights, kValues, tile, (keys + tile) * head.width + column, kValueTile);
  }

#ifdef TRISC_MATH
  // Makes scores into weights. Starting from a finite value keeps -inf from being taken from itself.
  static void weigh(const Head& head, uint32_t count, bool is_first) {
    const uint32_t rows = head.rows;
    const uint32_t exponent_bits = head.exponent_bits;
    const uint32_t doubling_bits = head.doubling_bits;
    from_first_vector([&] {
      sfpi::vConstFloatPrgm0 = math::kFixedPoint;
      sfpi::vConstIntPrgm1 = static_cast<int32_t>(exponent_bits);
      sfpi::vConstIntPrgm2 = -(1 << (math::kMantissaBits - kFractionBits));
      down_rows(rows, [&](uint32_t) {
        vFloat largest = splat<vFloat>(kLowestFiniteBits);
        if (!is_first) largest = state(kLargest);
        for_each_score(count, [&](int tile, int vector) {
          largest = math::larger(largest, load<vFloat>(tile, vector));
        });
        largest = at_whole_doubling(total_of_lanes<LargerBits>(largest), doubling_bits);
        vFloat sum = math::zero();
        if (!is_first) {
          const vFloat change = change_of(state(kLargest), largest, held_exponent());
          store(kFirstStateTile, change, kChange);
          sum = math::mul(state(kSum), change);
        }
        store(kFirstStateTile, largest, kLargest);
        for_each_tile(count, [&](int tile) {
          weigh_pair(tile, 0, largest, sum);
          weigh_pair(tile, 8, largest, sum);
        });
        store(kFirstStateTile, sum, kSum);
      });
    });
  }

  // A query that saw no key has sums of zero, which stay so.
  static void invert_sum(const Head& head) {
    const auto invert = [](uint32_t) {
      const vFloat sum = total_of_lanes<Plus<F32>>(state(kSum));
      vFloat inverse = math::inverse(sum);
      v_if (math::exponent_field(sum) == 0) inverse = math::zero();
      v_endif;
      v_if (math::exponent_field(state(kLargest)) == math::kSpecialExponent) inverse = math::not_a_number();
      v_endif;
      store(kFirstStateTile, inverse, kInverse);
    };
    for_each_four_rows(invert, head.rows);
  }

  static void rescale_value(const Head& head) { scale_value_by<kChange>(head); }
  static void normalize_value(const Head& head) { scale_value_by<kInverse>(head); }

  // Takes in the values and the state of other keys, each from the tile after our own.
  static void merge(const Head& head) {
    const uint32_t exponent_bits = head.exponent_bits;
    const auto take_in = [=](uint32_t) {
      const auto others = [](int vector) { return load<vFloat>(kFirstStateTile + 1, vector); };
      const vFloat largest = math::larger(state(kLargest), others(kLargest));
      const vFloat ours = change_of(state(kLargest), largest, splat<vFloat>(exponent_bits));
      const vFloat theirs = change_of(others(kLargest), largest, splat<vFloat>(exponent_bits));
      const auto mix = [&](int tile, int vector) {
        const vFloat own = math::mul(load<vFloat>(tile, vector), ours);
        store(tile, math::mad(load<vFloat>(tile + 1, vector), theirs, own), vector);
      };
      store(kFirstStateTile, largest, kLargest);
      mix(kFirstStateTile, kSum);
      across_rows([&](int vector) { mix(kValueTile, vector); });
    };
    for_each_four_rows(take_in, head.rows);
  }

 private:
  // The state of four queries is four vectors. Each lane has its own part of the sum, and the rest are the
  // same in all. The change is what earlier sums were last multiplied by.
  enum StateVector : int { kLargest = 0, kSum = 1, kChange = 8, kInverse = 9 };

  static constexpr float kNoWeight = math::kFixedPoint - math::kExponentBias;

  static sfpi_inline vFloat state(StateVector vector) { return load<vFloat>(kFirstStateTile, vector); }

  static sfpi_inline vFloat held_exponent() { return sfpi::vConstFloatPrgm1; }

  // The nearest score whose power is one of 2. Taken from that, a weight rounds the same however the keys
  // fall into chunks, and so whatever else is in a batch.
  static sfpi_inline vFloat at_whole_doubling(vFloat score, uint32_t doubling_bits) {
    const vFloat doublings = math::mul(score, held_exponent());
    const vFloat whole = math::add(math::add(doublings, math::kRounder), -math::kRounder);
    v_if (sfpi::exexp(doublings) < 12) score = math::mul(whole, splat<vFloat>(doubling_bits));
    v_endif;
    return score;
  }

  // It is exactly 1 where nothing has changed, so that errors do not build up over many chunks.
  static sfpi_inline vFloat change_of(vFloat earlier, vFloat largest, vFloat exponent) {
    const vFloat power = math::mul(math::sub(earlier, largest), exponent);
    return math::bounded_exp2<math::Tuning<math::kBf16>>(math::larger(power, -math::kExp2Limit));
  }

  // Unrolled, since DST's addresses are part of the instructions.
  template <uint32_t kTile = 0, typename Body>
  static sfpi_inline void for_each_tile(uint32_t count, const Body& body) {
    if constexpr (kTile < kKeyTiles) {
      if (kTile == count) return;
      body(kTile);
      for_each_tile<kTile + 1>(count, body);
    }
  }

  template <typename Body>
  static sfpi_inline void for_each_score(uint32_t count, const Body& body) {
    for_each_tile(count, [&](int tile) { across_rows([&](int vector) { body(tile, vector); }); });
  }

  // Some constant times the power, cut to what the matrix unit reads, so that the sum of weights is true.
  static sfpi_inline vFloat weight_of(vFloat fixed) {
    const vFloat rough = math::rough_exp2(fixed);
    vFloat weight;
    if constexpr (kFractionBits < 8) {
      // (1 + f)^2 / 2 + 1 is within 0.3% of a constant times 2^f.
      weight = math::mad(rough, sfpi::setexp(rough, math::kExponentBias - 1), math::whole_power(rough));
    } else {
      const vFloat centred = math::add(sfpi::setexp(rough, math::kExponentBias), -1.5f);
      weight = math::mul(math::polynomial<math::coefficients::kExp2Short>(centred), math::whole_power(rough));
    }
    return math::from_bits(math::bits(weight) & vInt(sfpi::vConstIntPrgm2));
  }

  // Two at once, since the result of a multiply-add is not ready for the next instruction.
  static sfpi_inline void weigh_pair(int tile, int vector, vFloat largest, vFloat& sum) {
    vFloat a = math::sub(load<vFloat>(tile, vector), largest);
    vFloat b = math::sub(load<vFloat>(tile, vector + 1), largest);
    a = math::mad(a, held_exponent(), sfpi::vConstFloatPrgm0);
    b = math::mad(b, held_exponent(), sfpi::vConstFloatPrgm0);
    a = weight_of(math::larger(a, kNoWeight));
    sum = math::add(sum, a);
    store(tile, a, vector);
    b = weight_of(math::larger(b, kNoWeight));
    sum = math::add(sum, b);
    store(tile, b, vector + 1);
  }

  template <StateVector kFactor>
  static void scale_value_by(const Head& head) {
    const auto scale = [](uint32_t) {
      const vFloat factor = state(kFactor);
      across_rows([&](int vector) {
        store(kValueTile, math::mul(load<vFloat>(kValueTile, vector), factor), vector);
      });
    };
    for_each_four_rows(scale, head.rows);
  }
#endif
};

}  // namespace tenstile
