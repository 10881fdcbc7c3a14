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
inline constexpr Survey kSurvey<Softmax> = Survey::kEveryChunk;
template <>
inline constexpr Survey kSurvey<LogSoftmax> = Survey::kEveryChunk;
template <>
inline constexpr Survey kSurvey<LayerNorm> = Survey::kFirstChunk;

#ifdef TRISC_MATH
// The two are taken off in turn, since their sum would lose the smaller.
template <uint32_t Large, uint32_t Small>
void shift_value() {
  for_each_vector([] {
    store(kValueTile,
          math::sub(math::sub(load<vFloat>(kValueTile), load<vFloat>(Large)), load<vFloat>(Small)));
  });
}

// Makes a sum of squares into the factor that normalizes by it.
template <uint32_t DstTile>
void invert_root_mean(const Line& line) {
  const uint32_t count = line.count_bits;
  const uint32_t epsilon = line.constant_bits;
  for_each_vector([&] {
    const vFloat mean = math::div(load<vFloat>(DstTile), splat<vFloat>(count));
    store(DstTile, math::rsqrt(math::add(mean, splat<vFloat>(epsilon))));
  });
}

struct SumOfExponentials : Exponentials {
  static void finish_survey(const Line& line, uint32_t /*elements*/) {
    fold_tile<Larger<F32>, kChange>(line);
    for_each_vector([] { rescale<0>(); });
  }

  static void add(const Line& line, const Tile& tile) {
    exponentiate();
    accumulate<Plus<F32>, kSum>(line.extent_of(tile));
  }
};

struct Softmax : SumOfExponentials {
  static void finish(const Line& line) {
    fold_tile<Plus<F32>, kSum>(line);
    for_each_vector([] { store(kSum, math::reciprocal(load<vFloat>(kSum))); });
  }

  static void apply() {
    exponentiate();
    scale_value<kSum>();
  }
};

struct LogSoftmax : SumOfExponentials {
  static void finish(const Line& line) {
    fold_tile<Plus<F32>, kSum>(line);
    for_each_vector([] { store(kSum, math::log(load<vFloat>(kSum))); });
  }

  static void apply() { shift_value<kLargest, kSum>(); }
};

struct LayerNorm : Moments {
  static void finish(const Line& line) {
    settle(line);
    invert_root_mean<kSquares>(line);
  }

  static void apply() {
    shift_value<kPivot, kDeviations>();
    scale_value<kSquares>();
  }
};

struct RmsNorm {
  static void start() { fill_state(0); }

  static void add(const Line& line, const Tile& tile) {
    scale_value<kValueTile>();
    accumulate<Plus<F32>, kStateTile>(line.extent_of(tile));
  }

  static void finish(const Line& line) {
    fold_tile<Plus<F32>, kStateTile>(line);
    invert_root_mean<kStateTile>(line);
  }

  static void apply() { scale_value<kStateTile>(); }
};
#endif

template <typename Fold, typename Body>
void normalize_chunk(uint32_t tiles) {
  for (uint32_t index = 0; index < tiles; ++index) {
    acquire_dst();
    load_tile(kKept, kValueTile, index);
    load_tiles(kState, kStateTile, kStateTiles);
    MATH((Fold::apply()));
    finish_with<Body>();
  }
}

template <typename Fold, typename Input, typename Body>
void normalize() {
  for_each_line<Fold, Input>([](const Line& line) {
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
