// Reductions, on the vector unit. Each lane folds its own element of every tile, and the lanes meet at the
// end.
#pragma once

#include "compute/moments.h"
#include "math/root.h"

namespace tenstile {

template <typename Op>
struct Total;
struct Sum;
struct Product;
struct Mean;
struct Variance;
struct Deviation;
template <typename Lane>
struct ArgMax;

template <>
inline constexpr FoldTraits kTraits<Sum>{2, false};
template <>
inline constexpr FoldTraits kTraits<Product>{2, false};
template <>
inline constexpr FoldTraits kTraits<Mean>{2, false};
template <>
inline constexpr FoldTraits kTraits<Variance>{4, true};
template <>
inline constexpr FoldTraits kTraits<Deviation>{4, true};
template <typename Lane>
inline constexpr FoldTraits kTraits<ArgMax<Lane>>{2, false};

#ifdef TRISC_MATH
template <uint32_t DstTile>
void move_into_value() {
  for_each_vector([] { store(kValueTile, load<vInt>(DstTile)); });
}

template <typename Op>
struct Total {
  static void start(const Line&) { fill_tile<kStateTile>(Op::kIdentity); }
  static void add(const Line& line, const Tile& tile) { accumulate<Op, kStateTile>(line.extent_of(tile)); }

  static void finish(const Line& line) {
    fold_tile<Op, kStateTile>(line);
    move_into_value<kStateTile>();
  }
};

struct Mean : Sum {
  static void finish(const Line& line) {
    State::fold(line);
    const uint32_t count = line.count_bits;
    for_each_vector([&] {
      const vFloat quotient = math::div(State::total(), splat<vFloat>(count));
      store(kValueTile, math::mul(quotient, State::unit()));
    });
  }
};

// Leaves the variance of the scaled line in the value tile.
struct ScaledVariance : Moments {
  static void finish(const Line& line) {
    settle(line);
    const uint32_t divisor = line.divisor_bits;
    for_each_vector([&] { store(kValueTile, math::div(load<vFloat>(kSquares), splat<vFloat>(divisor))); });
  }
};

struct Variance : ScaledVariance {
  static void finish(const Line& line) {
    ScaledVariance::finish(line);
    for_each_vector([] {
      const vFloat factor = unit();
      store(kValueTile, math::mul(math::mul(load<vFloat>(kValueTile), factor), factor));
    });
  }
};

struct Deviation : ScaledVariance {
  static void finish(const Line& line) {
    ScaledVariance::finish(line);
    for_each_vector([] {
      const vFloat root = math::sqrt(load<vFloat>(kValueTile));
      store(kValueTile, math::mul(root, unit()));
    });
  }
};

// Each lane keeps its best value, and the position of the corner of the tile that first had it.
template <typename Lane>
struct ArgMax {
  using Value = typename Lane::Value;
  static constexpr uint32_t kBest = kStateTile;
  static constexpr uint32_t kPosition = kStateTile + 1;

  static void start(const Line&) {
    fill_tile<kPosition>(0);
    fill_tile<kBest>(Lane::kLowest);
  }

  static void add(const Line& line, const Tile& tile) {
    const uint32_t corner = line.positions.distance_to(tile);
    replace_padding(line.extent_of(tile), Lane::kLowest);
    for_each_vector([&] {
      const vInt wins = Lane::beats(load<Value>(kValueTile), load<Value>(kBest));
      store(kBest, math::where(wins, load<vInt>(kValueTile), load<vInt>(kBest)));
      store(kPosition, math::where(wins, splat<vInt>(corner), load<vInt>(kPosition)));
    });
  }

  static void finish(const Line& line) {
    const uint32_t down = line.positions.down();
    const uint32_t across = line.positions.across();
    move_into_value<kBest>();
    fold_tile<Larger<Lane>, kBest>(line);
    for_each_numbered_vector([&](uint32_t vector) {
      vInt position =
          load<vInt>(kPosition) + splat<vInt>(first_row(vector) * down + first_column(vector) * across);
      // Columns are the last axis, so `across` is 1 or 0.
      position = position + (lane_column() & splat<vInt>(0 - across));
      position = position + (splat<vInt>(down) & -(lane_row() & vInt(1)));
      position = position + math::where(lane_row() & vInt(2), splat<vInt>(2 * down), splat<vInt>(0));
      store(kPosition, position);
      const vInt loses = Lane::beats(load<Value>(kBest), load<Value>(kValueTile));
      store(kValueTile, math::where(loses, splat<vInt>(U32::kHighest), load<vInt>(kPosition)));
    });
    fold_tile<Smaller<U32>, kValueTile>(line);
  }
};
#endif

template <typename Fold, typename Prologue, typename Body>
void reduce() {
  for_each_line<Fold, Prologue>([](const Line& line) {
    drop_chunk(line.chunk_tiles);
    finish_with<Body>();
  });
}

}  // namespace tenstile
