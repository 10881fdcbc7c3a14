// Layer norm and RMS norm. A row is gone through three times: for its size and mean, for its squares, and to
// be normalized. It stays in L1 if it fits. The members of a crew each have a part, and gather each other's
// sums.
#pragma once

#include "compute/moments.h"
#include "math/root.h"

namespace tenstile {

// 32 rows, or this core's part of them.
struct Rows {
  Rows(const Walk& walk, Arguments& arguments)
      : rows(lesser(walk.rows(), kTileSide)),
        part_tiles(arguments.next()),
        columns(clipped(core_argument(kFirstColumn), part_tiles * kTileSide, walk.columns())),
        chunk_tiles(arguments.next()),
        crew(arguments.next()),
        count_bits(arguments.next()),
        share_bits(arguments.next()),
        root_bits(arguments.next()) {}

  uint32_t rows;
  uint32_t part_tiles;
  uint32_t columns;
  uint32_t chunk_tiles;
  uint32_t crew;
  // As f32: the length of a whole row, its inverse, and the root of epsilon.
  uint32_t count_bits;
  uint32_t share_bits;
  uint32_t root_bits;
};

template <bool kCentres>
struct Norm;
using LayerNorm = Norm<true>;
using RmsNorm = Norm<false>;

#ifdef TRISC_MATH
template <bool kCentres>
struct Norm {
  // The sums are of the values as they are, and shrunken in case those overflow.
  static void survey(const Rows& line, uint32_t columns) {
    replace_padding({kTileSide, columns}, 0);
    const auto add = [](uint32_t) {
      vFloat largest = state(kScale);
      vFloat sum = kCentres ? state(kSum) : math::zero();
      vFloat shrunken = kCentres ? state(kSquares) : math::zero();
      const vFloat shrinking = kCentres ? 1 / kHeadroom : 0.0f;
      across_rows([&](int vector) {
        const vFloat value = load<vFloat>(kValueTile, vector);
        if constexpr (kCentres) {
          sum = math::add(sum, value);
          shrunken = math::mad(value, shrinking, shrunken);
        }
        largest = math::larger(largest, math::magnitude(value));
      });
      set(kScale, largest);
      if constexpr (kCentres) {
        set(kSum, sum);
        set(kSquares, shrunken);
      }
    };
    for_each_four_rows(add, line.rows);
  }

  // Values far below the root of epsilon need not be told from zero.
  static void finish_survey(const Rows& line) {
    const auto finish = [root = line.root_bits, share = line.share_bits](uint32_t) {
      const vFloat scale =
          scale_for(math::larger(total_of_lanes<LargerBits>(state(kScale)), splat<vFloat>(root)));
      set(kScale, scale);
      if constexpr (kCentres) {
        const vFloat sum = total_of_lanes<Plus<F32>>(state(kSum));
        const vFloat shrunken = total_of_lanes<Plus<F32>>(state(kSquares));
        vFloat scaled = math::mul(sum, scale);
        v_if (math::exponent_field(sum) == math::kSpecialExponent)
          scaled = math::mul(math::mul(shrunken, scale), kHeadroom);
        v_endif;
        set(kMinusPivot, math::mul(math::neg(scaled), splat<vFloat>(share)));
        set(kSum, math::zero());
        set(kSquares, math::zero());
      }
    };
    for_each_four_rows(finish, line.rows);
  }

  static void add(const Rows& line, uint32_t columns) {
    if (columns == kTileSide) return add_deviations<false>(line);
    const auto keep = [](uint32_t) {
      for_each_deviation([](vFloat deviation, int vector) { store(kValueTile, deviation, vector); });
    };
    for_each_four_rows(keep, line.rows);
    replace_padding({kTileSide, columns}, 0);
    add_deviations<true>(line);
  }

  // Leaves the mean's deviation in kSum, and in kSquares the factor that normalizes.
  static void finish(const Rows& line) {
    const auto settle = [count = line.count_bits, share = line.share_bits, root = line.root_bits](uint32_t) {
      set(kSquares, total_of_lanes<Plus<F32>>(state(kSquares)));
      if constexpr (kCentres) {
        set(kSum, total_of_lanes<Plus<F32>>(state(kSum)));
        const vFloat shift = math::div(state(kSum), splat<vFloat>(count));
        set(kSquares, squares_about_mean(shift, state(kSum), state(kSquares)));
        set(kSum, shift);
      }
      // Scaled down with a large row, epsilon must still keep a constant one from giving 0 / 0.
      const vFloat scaled = math::mul(splat<vFloat>(root), state(kScale));
      const vFloat epsilon = math::mad(scaled, scaled, splat<vFloat>(root == 0 ? 0 : kSmallestNormalBits));
      set(kSquares, math::rsqrt(math::mad(state(kSquares), splat<vFloat>(share), epsilon)));
    };
    for_each_four_rows(settle, line.rows);
  }

  static void apply(const Rows& line) {
    const auto normalize = [](uint32_t) {
      const vFloat shift = kCentres ? state(kSum) : math::zero();
      const vFloat factor = state(kSquares);
      for_each_deviation([&](vFloat deviation, int vector) {
        store(kValueTile, math::mul(kCentres ? math::sub(deviation, shift) : deviation, factor), vector);
      });
    };
    for_each_four_rows(normalize, line.rows);
  }

  // Takes in another core's state, from the value tile.
  static void merge(const Rows& line) {
    const auto take_in = [](uint32_t) {
      set(kScale, math::larger(state(kScale), load<vFloat>(kValueTile, kScale)));
      set(kSum, math::add(state(kSum), load<vFloat>(kValueTile, kSum)));
      set(kSquares, math::add(state(kSquares), load<vFloat>(kValueTile, kSquares)));
    };
    for_each_four_rows(take_in, line.rows);
  }

 private:
  // The state of four rows is four vectors. In the survey, kScale has the largest magnitude.
  enum StateVector : int { kScale = 0, kSum = 1, kSquares = 8, kMinusPivot = 9 };

  static sfpi_inline vFloat state(StateVector vector) { return load<vFloat>(kStateTile, vector); }
  static sfpi_inline void set(StateVector vector, vFloat value) { store(kStateTile, value, vector); }

  template <typename Body>
  static sfpi_inline void for_each_deviation(const Body& body) {
    const vFloat scale = state(kScale);
    const vFloat minus_pivot = kCentres ? state(kMinusPivot) : math::zero();
    across_rows(
        [&](int vector) { body(math::mad(load<vFloat>(kValueTile, vector), scale, minus_pivot), vector); });
  }

  // A tile's own sums come first, which halves the error of a long row.
  template <bool kAreStored>
  static void add_deviations(const Rows& line) {
    const auto add = [](uint32_t) {
      vFloat sum = math::zero();
      vFloat squares = math::zero();
      const auto take = [&](vFloat deviation, int) {
        if constexpr (kCentres) sum = math::add(sum, deviation);
        squares = math::mad(deviation, deviation, squares);
      };
      if constexpr (kAreStored) {
        across_rows([&](int vector) { take(load<vFloat>(kValueTile, vector), vector); });
      } else {
        for_each_deviation(take);
      }
      if constexpr (kCentres) set(kSum, math::add(state(kSum), sum));
      set(kSquares, math::add(state(kSquares), squares));
    };
    for_each_four_rows(add, line.rows);
  }
};
#endif

template <typename Fold, typename Prologue, typename Body>
class Normalizer {
 public:
  explicit Normalizer(Arguments& arguments) : line_(Walk(arguments), arguments) {}

  void run() const {
    ckernel::compute_kernel_hw_startup(kOutput, kOutput);
    for (uint32_t first = 0; first < Walk::tiles(); first += line_.part_tiles) {
      for (uint32_t pass = kSurveying; pass <= kApplying; ++pass) go_through(pass);
    }
  }

 private:
  enum Pass : uint32_t { kSurveying, kSquaring, kApplying };

  void go_through(uint32_t pass) const {
    const uint32_t all = tiles_in(line_.columns);
    const bool is_read_again = line_.part_tiles > line_.chunk_tiles;
    for (uint32_t done = 0; done < all; done += line_.chunk_tiles) {
      const uint32_t tiles = clipped(done, line_.chunk_tiles, all);
      if (pass == kSurveying || is_read_again) keep_chunk<Prologue>(line_.chunk_tiles, tiles);
      if (pass == kApplying) {
        apply(tiles);
      } else {
        fold(pass, done, tiles);
        if (done + tiles == all) finish_fold(pass);
        finish_into(kState, kStateTile);
      }
      if (pass == kApplying || is_read_again) drop_chunk(line_.chunk_tiles);
    }
    if (pass == kApplying) ckernel::cb_pop_front(kState, 1);
  }

  void fold(uint32_t pass, uint32_t done, uint32_t tiles) const {
    acquire_dst();
    if (pass == kSurveying && done == 0) {
      MATH((fill_tile<kStateTile>(0)));
    } else {
      take_tiles(kState, kStateTile);
    }
    prepare_loads(kKept);
    for (uint32_t index = 0; index < tiles; ++index) {
      load_prepared(kKept, kValueTile, index);
      [[maybe_unused]] const uint32_t columns = clipped((done + index) * kTileSide, kTileSide, line_.columns);
      MATH((pass == kSurveying ? Fold::survey(line_, columns) : Fold::add(line_, columns)));
    }
  }

  // Every member adds up in the same order, and so gets the same result.
  void finish_fold([[maybe_unused]] uint32_t pass) const {
    if (line_.crew > 1) {
      finish_into(kShared, kStateTile);
      ckernel::cb_wait_front(kGathered, line_.crew);
      acquire_dst();
      load_tile(kGathered, kStateTile);
      for (uint32_t member = 1; member < line_.crew; ++member) {
        load_prepared(kGathered, kValueTile, member);
        MATH((Fold::merge(line_)));
      }
      ckernel::cb_pop_front(kGathered, line_.crew);
    }
    MATH((pass == kSurveying ? Fold::finish_survey(line_) : Fold::finish(line_)));
  }

  void apply(uint32_t tiles) const {
    ckernel::cb_wait_front(kState, 1);
    for (uint32_t index = 0; index < tiles; ++index) {
      acquire_dst();
      load_tile(kKept, kValueTile, index);
      load_prepared(kState, kStateTile);
      MATH((Fold::apply(line_)));
      finish_with<Body>();
    }
  }

  Rows line_;
};

template <typename Fold, typename Prologue, typename Body>
void norm() {
  Arguments arguments;
  Normalizer<Fold, Prologue, Body>(arguments).run();
}

}  // namespace tenstile
