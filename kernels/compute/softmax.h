// Softmax and its logarithm, in one launch. A line that is one chunk stays in L1, and a longer one is read
// again.
#pragma once

#include "compute/exponentials.h"
#include "math/divide.h"
#include "math/log.h"

namespace tenstile {

struct Softmax;
struct LogSoftmax;

template <>
inline constexpr FoldTraits kTraits<Softmax>{2, true};
template <>
inline constexpr FoldTraits kTraits<LogSoftmax>{3, true};

#ifdef TRISC_MATH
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

template <typename Fold, typename Prologue, typename Body>
void softmax() {
  for_each_line<Fold, Prologue>([](const Line& line) {
    constexpr uint32_t kStateTiles = kTraits<Fold>.state_tiles;
    finish_into(kState, kStateTile, kStateTiles);
    ckernel::cb_wait_front(kState, kStateTiles);
    for (uint32_t done = 0; done < line.tiles; done += line.chunk_tiles) {
      const uint32_t tiles = clipped(done, line.chunk_tiles, line.tiles);
      if (line.tiles > line.chunk_tiles) {
        drop_chunk(line.chunk_tiles);
        keep_chunk<Prologue>(line.chunk_tiles, tiles);
      }
      normalize_chunk<Fold, Body>(tiles);
    }
    drop_chunk(line.chunk_tiles);
    ckernel::cb_pop_front(kState, kStateTiles);
  });
}

}  // namespace tenstile
