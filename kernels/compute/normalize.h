// Softmax and the norms, in one launch. A line that is one chunk stays in L1, and a longer one is read again.
#pragma once

#include "compute/exponentials.h"
#include "compute/moments.h"
#include "math/log.h"
#include "math/root.h"

namespace tenstile {

struct Softmax;
struct LogSoftmax;
struct LayerNorm;
struct RmsNorm;

template <>
inline constexpr FoldTraits kTraits<Softmax>{2, true};
template <>
inline constexpr FoldTraits kTraits<LogSoftmax>{3, true};
template <>
inline constexpr FoldTraits kTraits<LayerNorm>{4, true};
template <>
inline constexpr FoldTraits kTraits<RmsNorm>{2, true};

#ifdef TRISC_MATH
// Makes a fold's sum of squares into the factor that normalizes its scaled line.
template <typename Fold>
void invert_root_mean(const Line& line) {
  const uint32_t count = line.count_bits;
  const uint32_t root = line.constant_bits;
  // Scaled down with a large line, epsilon must still keep a constant one from giving 0 / 0.
  const uint32_t least = root == 0 ? 0 : kSmallestNormalBits;
  for_each_vector_with([&] { return math::reciprocal(splat<vFloat>(count)); },
                       [&](vFloat share) {
                         const vFloat scaled = math::mul(splat<vFloat>(root), load<vFloat>(Fold::kScale));
                         const vFloat epsilon = math::mad(scaled, scaled, splat<vFloat>(least));
                         const vFloat mean = math::mad(load<vFloat>(Fold::kSquares), share, epsilon);
                         store(Fold::kSquares, math::rsqrt(mean));
                       });
}

struct Softmax : Exponentials<kStateTile + 2> {
  static void start(const Line&) { Exponentials::start(); }

  static void finish_survey(const Line& line, const Chunk&) {
    fold_tile<Larger<F32>, kChange>(line);
    for_each_vector([] { rescale<0>(); });
  }

  static void add(const Line& line, const Tile& tile) {
    exponentiate();
    accumulate<Plus<F32>, kSum>(line.extent_of(tile));
  }

  static void finish(const Line& line) {
    fold_tile<Plus<F32>, kSum>(line);
    for_each_vector([] { store(kSum, math::reciprocal(load<vFloat>(kSum))); });
  }

  static void apply() {
    exponentiate();
    scale_value<kSum>();
  }
};

// Powers that are 1 are counted apart, or the small ones would be lost beside that of the largest value.
struct LogSoftmax : Exponentials<kStateTile + 3> {
  static constexpr uint32_t kOnes = kStateTile + 2;

  static void start(const Line&) {
    Exponentials::start();
    fill_tile<kOnes>(0);
  }

  static void finish_survey(const Line& line, const Chunk&) {
    fold_tile<Larger<F32>, kChange>(line);
    for_each_vector([] {
      rescale<0>();
      const vFloat change = load<vFloat>(kChange);
      add_powers(change, math::mul(load<vFloat>(kOnes), change), math::zero());
    });
  }

  static void add(const Line& line, const Tile& tile) {
    exponentiate();
    replace_padding(line.extent_of(tile), 0);
    for_each_vector([] {
      const vFloat power = load<vFloat>(kValueTile);
      add_powers(power, power, load<vFloat>(kOnes));
    });
  }

  static void finish(const Line& line) {
    fold_tile<Plus<F32>, kSum>(line);
    fold_tile<Plus<F32>, kOnes>(line);
    for_each_vector([] {
      store(kSum, math::log1p(math::add(math::sub(load<vFloat>(kOnes), math::one()), load<vFloat>(kSum))));
    });
  }

  // The two are taken off in turn, since their sum would lose the smaller.
  static void apply() {
    for_each_vector([] {
      const vFloat shifted = math::sub(load<vFloat>(kValueTile), load<vFloat>(kLargest));
      store(kValueTile, math::sub(shifted, load<vFloat>(kSum)));
    });
  }

 private:
  // Adds the `total` of some powers, each of which is `power`, to the sum or else to `ones`.
  static sfpi_inline void add_powers(vFloat power, vFloat total, vFloat ones) {
    vFloat sum = load<vFloat>(kSum);
    v_if (sfpi::exexp(power) == 0) {
      ones = math::add(ones, total);
    }
    v_else { sum = math::add(sum, total); }
    v_endif;
    store(kOnes, ones);
    store(kSum, sum);
  }
};

struct LayerNorm : Moments {
  static void start(const Line& line) { Moments::start(line.constant_bits); }

  static void finish(const Line& line) {
    settle(line);
    invert_root_mean<LayerNorm>(line);
  }

  static void apply() {
    for_each_vector([] {
      const vFloat centred = math::sub(deviation(), load<vFloat>(kDeviations));
      store(kValueTile, math::mul(centred, load<vFloat>(kSquares)));
    });
  }
};

struct RmsNorm : Squares<kStateTile + 2> {
  static void start(const Line& line) {
    start_scale(line.constant_bits);
    fill_tile<kSquares>(0);
  }

  static void start_survey() { fill_tile<kLargest>(0); }

  static void survey(Extent extent) {
    replace_padding(extent, 0);
    for_each_vector([] { survey_value(load<vFloat>(kValueTile)); });
  }

  static void finish_survey(const Line& line, const Chunk&) {
    fold_survey(line);
    for_each_vector([] { rescale(); });
  }

  static void add(const Line& line, const Tile& tile) {
    replace_padding(line.extent_of(tile), 0);
    for_each_vector([] {
      const vFloat value = scaled();
      store(kSquares, math::mad(value, value, load<vFloat>(kSquares)));
    });
  }

  static void finish(const Line& line) {
    fold_tile<Plus<F32>, kSquares>(line);
    invert_root_mean<RmsNorm>(line);
  }

  static void apply() {
    for_each_vector([] { store(kValueTile, math::mul(scaled(), load<vFloat>(kSquares))); });
  }

 private:
  static sfpi_inline vFloat scaled() { return math::mul(load<vFloat>(kValueTile), load<vFloat>(kScale)); }
};
#endif

template <typename Fold, typename Body>
void normalize_chunk(uint32_t tiles) {
  for (uint32_t index = 0; index < tiles; ++index) {
    acquire_dst();
    load_tile(kKept, kValueTile, index);
    load_tiles(kState, kStateTile, kTraits<Fold>.state_tiles);
    MATH((Fold::apply()));
    finish_with<Body>();
  }
}

template <typename Fold, typename Input, typename Body>
void normalize() {
  for_each_line<Fold, Input>([](const Line& line) {
    constexpr uint32_t kStateTiles = kTraits<Fold>.state_tiles;
    finish_into(kState, kStateTile, kStateTiles);
    ckernel::cb_wait_front(kState, kStateTiles);
    for (uint32_t done = 0; done < line.tiles; done += line.chunk_tiles) {
      const uint32_t tiles = clipped(done, line.chunk_tiles, line.tiles);
      if (line.tiles > line.chunk_tiles) {
        drop_chunk(line);
        keep_chunk<Input>(line, tiles);
      }
      normalize_chunk<Fold, Body>(tiles);
    }
    drop_chunk(line);
    ckernel::cb_pop_front(kState, kStateTiles);
  });
}

}  // namespace tenstile
