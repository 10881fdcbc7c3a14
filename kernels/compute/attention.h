// Flash attention. Keys and values pass in chunks, and each of a job's tiles of queries takes a step with the
// chunk. Scores never leave DST. Between its steps a tile's weighted values wait in kKept and its running
// softmax in kState, to be rescaled whenever a query meets a larger score.
#pragma once

#include "compute/exact_attention.h"
#include "compute/matrix_attention.h"

#include "common/steps.h"

namespace tenstile {

template <typename Unit, typename Body>
class Attention {
 public:
  explicit Attention(Arguments& arguments)
      : head_(Walk(arguments), arguments),
        crew_splitting_keys_(arguments.next()),
        slot_(arguments.next()),
        query_tiles_(arguments.next()),
        is_masked_(arguments.next() != 0) {}

  void run() const {
    Unit::start_up();
    for (uint32_t index = 0; index < Walk::tiles(); index += query_tiles_ * head_.width) do_job();
  }

 private:
#ifdef TRISC_MATH
  using Hiding = Scores<Unit::kHidingTile, Unit::kHiddenBits>;
#endif

  static uint32_t chunk_word(uint32_t word) { return ckernel::read_tile_value(kSteps, 0, word); }

  void do_job() const {
    ckernel::cb_wait_front(kBounds, kMostQueryTiles);
    ckernel::cb_wait_front(kLeft, slot_);
    [[maybe_unused]] bool merges = false;
    for (bool is_last = false; !is_last;) {
      ckernel::cb_wait_front(kSteps, 1);
      ckernel::cb_wait_front(kRight, slot_);
      ckernel::cb_wait_front(kValues, slot_);
      const uint32_t first_key_tile = chunk_word(kFirstKeyTile);
      is_last = chunk_word(kIsLastChunk) != 0;
      merges = chunk_word(kMerges) != 0;
      for (uint32_t queries = 0; queries < query_tiles_; ++queries) {
        const Step step(chunk_word(kFirstStep + queries));
        if (step.word() == Step::kNone) continue;
        score(queries, step, first_key_tile + step.offset());
        weigh(step);
        add_values(step);
      }
      ckernel::cb_pop_front(kValues, slot_);
      ckernel::cb_pop_front(kRight, slot_);
      ckernel::cb_pop_front(kSteps, 1);
    }
    ckernel::cb_pop_front(kLeft, slot_);
    ckernel::cb_pop_front(kBounds, kMostQueryTiles);
    if constexpr (!Unit::kIsExact) {
      if (merges) merge();
    }
  }

  [[gnu::noinline]] void score(uint32_t queries, Step step, [[maybe_unused]] uint32_t first_key_tile) const {
    acquire_dst();
    Unit::multiply_keys(head_, queries, step.offset(), step.count());
    for (uint32_t tile = 0; tile < step.count(); ++tile) {
      if (head_.scales_first) {
        MATH((Hiding::scale(head_, tile)));
      }
      if (is_masked_) {
        ckernel::cb_wait_front(kMask, 1);
        head_.load_wide(kMask, Unit::kHidingTile);
        ckernel::cb_pop_front(kMask, 1);
        MATH((Hiding::add_mask(head_, tile)));
      }
      if (!step.is_partly_seen(tile)) continue;
      load_tile(kBounds, Unit::kHidingTile, queries);
      MATH((Hiding::hide_out_of_bounds(head_, tile, (first_key_tile + tile) * kTileSide)));
    }
  }

  bool finishes(Step step) const { return step.is_last() && crew_splitting_keys_ == 0; }

  [[gnu::noinline]] void weigh(Step step) const {
    if (!step.is_first()) take_tiles(kState, Unit::kFirstStateTile, Unit::kStateTiles);
    MATH((Unit::weigh(head_, step.count(), step.is_first())));
    if (finishes(step)) {
      MATH((Unit::invert_sum(head_)));
    }
    hand_dst_to_packer();
    ckernel::cb_reserve_back(kWeights, Unit::kKeyTiles);
    ckernel::pack_reconfig_data_format(kWeights);
    for (uint32_t tile = 0; tile < step.count(); ++tile) ckernel::pack_tile(tile, kWeights);
    ckernel::cb_push_back(kWeights, Unit::kKeyTiles);
    push_tiles(kCurrent, Unit::kFirstStateTile, Unit::kStateTiles);
    if (!finishes(step))
      push_tiles(step.is_last() ? kShared : kState, Unit::kFirstStateTile, Unit::kStateTiles);
    release_dst();
  }

  static void load_state() { load_tiles(kCurrent, Unit::kFirstStateTile, Unit::kStateTiles); }

  [[gnu::noinline]] void add_values(Step step) const {
    ckernel::cb_wait_front(kWeights, Unit::kKeyTiles);
    ckernel::cb_wait_front(kCurrent, Unit::kStateTiles);
    for (uint32_t column = 0; column < head_.width; ++column) {
      acquire_dst();
      if (!step.is_first()) {
        take_tiles(kKept, kValueTile);
        load_state();
        MATH((Unit::rescale_value(head_)));
      } else if (Unit::kIsExact || step.count() == 0) {
        MATH((fill_tile<kValueTile>(0)));
      }
      Unit::multiply_values(head_, column, step.offset(), step.count());
      if (finishes(step)) {
        if (Unit::kIsExact || step.is_first()) load_state();
        finish();
      } else {
        finish_into(step.is_last() ? kShared : kKept, kValueTile);
      }
    }
    ckernel::cb_pop_front(kCurrent, Unit::kStateTiles);
    ckernel::cb_pop_front(kWeights, Unit::kKeyTiles);
  }

  [[gnu::noinline]] void finish() const {
    MATH((Unit::normalize_value(head_)));
    finish_with<Body>();
  }

  // Each member of the crew has sent its state, and then its weighted values.
  [[gnu::noinline]] void merge() const {
    const uint32_t tiles = crew_splitting_keys_ * (1 + head_.width);
    ckernel::cb_wait_front(kGathered, tiles);
    for (uint32_t column = 0; column < head_.width; ++column) {
      acquire_dst();
      prepare_loads(kGathered);
      for (uint32_t first = 0; first < tiles; first += 1 + head_.width) {
        const uint32_t beside = first > 0 ? 1 : 0;
        load_prepared(kGathered, Unit::kFirstStateTile + beside, first);
        load_prepared(kGathered, kValueTile + beside, first + 1 + column);
        if (first > 0) {
          MATH((Unit::merge(head_)));
        }
      }
      MATH((Unit::invert_sum(head_)));
      finish();
    }
    ckernel::cb_pop_front(kGathered, tiles);
  }

  Head head_;
  // Its size, or 0 if each core goes through all the keys of its queries.
  uint32_t crew_splitting_keys_;
  uint32_t slot_;
  uint32_t query_tiles_;
  bool is_masked_;
};

template <typename Unit, typename Body>
void attention() {
  Arguments arguments;
  Attention<Unit, Body>(arguments).run();
}

}  // namespace tenstile
