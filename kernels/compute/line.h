// What reductions and softmax share. A line is the run of tiles that fold into one. It passes through
// L1 in chunks: first its expression is computed into kKept, which needs all of DST, and then that is folded.
#pragma once

#include "compute/lanes.h"

namespace tenstile {

// A fold keeps its state in the DST tiles after the value's, and in kState between chunks.
constexpr uint32_t kStateTile = 1;

// What the threads that do no math know of a fold. lib/backends/tenstorrent/lower/folds.ts has the same
// sizes.
struct FoldTraits {
  uint32_t state_tiles;
  // Whether it needs a look at a whole chunk before it can add any of it.
  bool surveys;
};

template <typename Fold>
constexpr FoldTraits kTraits{1, false};

// What a survey has covered.
struct Chunk {
  bool is_first;
  uint32_t elements;
};

struct Line {
  explicit Line(Arguments& arguments)
      : walk(arguments),
        positions(arguments, walk.axes()),
        tiles(arguments.next()),
        chunk_tiles(arguments.next()),
        count_bits(arguments.next()),
        divisor_bits(arguments.next()) {}

  bool folds_rows() const { return positions.down() != 0; }
  bool folds_columns() const { return positions.across() != 0; }

  // Padding matters only along the axes that are folded.
  Extent extent_of(const Tile& tile) const {
    return {folds_rows() ? tile.extent.rows : kTileSide, folds_columns() ? tile.extent.columns : kTileSide};
  }

  uint32_t elements_in(const Tile& tile) const {
    return (folds_rows() ? tile.extent.rows : 1) * (folds_columns() ? tile.extent.columns : 1);
  }

  Walk walk;
  // An element's place among those that fold together.
  Strides positions;
  uint32_t tiles;
  uint32_t chunk_tiles;
  // As f32: how many elements fold together, and a variance's divisor.
  uint32_t count_bits;
  uint32_t divisor_bits;
};

#ifdef TRISC_MATH
// Folds within a tile, along whichever of its axes the line does. Every element then holds its total.
template <typename Op, uint32_t DstTile>
[[gnu::noinline]] void fold_tile(const Line& line) {
  if (line.folds_columns()) fold_columns<Op, DstTile>();
  if (line.folds_rows()) fold_rows<Op, DstTile>();
}
#endif

// A chunk always takes the whole buffer, so that it never wraps.
template <typename Prologue>
[[gnu::noinline]] void keep_chunk(uint32_t chunk_tiles, uint32_t tiles) {
  ckernel::cb_reserve_back(kKept, chunk_tiles);
  ckernel::pack_reconfig_data_format(kKept);
  for (uint32_t tile = 0; tile < tiles; ++tile) {
    acquire_dst();
    evaluate<Prologue>();
    hand_dst_to_packer();
    ckernel::pack_tile(Prologue::kResultTile, kKept);
    release_dst();
  }
  ckernel::cb_push_back(kKept, chunk_tiles);
  ckernel::cb_wait_front(kKept, chunk_tiles);
}

inline void drop_chunk(uint32_t chunk_tiles) { ckernel::cb_pop_front(kKept, chunk_tiles); }

template <typename Fold>
void survey_chunk(const Line& line, uint32_t first, uint32_t tiles, bool is_first) {
  [[maybe_unused]] Chunk chunk{is_first, 0};
  MATH((Fold::start_survey()));
  for (uint32_t index = 0; index < tiles; ++index) {
    load_tile(kKept, kValueTile, index);
#ifdef TRISC_MATH
    const Tile tile = line.walk[first + index];
    chunk.elements += line.elements_in(tile);
    Fold::survey(line.extent_of(tile));
#endif
  }
  MATH((Fold::finish_survey(line, chunk)));
}

// Folds the line that starts at tile `first` of the walk. It leaves DST acquired, and the last chunk kept.
template <typename Fold, typename Prologue>
void fold_line(const Line& line, uint32_t first) {
  constexpr uint32_t kStateTiles = kTraits<Fold>.state_tiles;
  for (uint32_t done = 0;; done += line.chunk_tiles) {
    const uint32_t tiles = clipped(done, line.chunk_tiles, line.tiles);
    keep_chunk<Prologue>(line.chunk_tiles, tiles);
    acquire_dst();
    if (done > 0) {
      take_tiles(kState, kStateTile, kStateTiles);
    } else {
      MATH((Fold::start(line)));
    }
    if constexpr (kTraits<Fold>.surveys) survey_chunk<Fold>(line, first + done, tiles, done == 0);
    for (uint32_t index = 0; index < tiles; ++index) {
      load_tile(kKept, kValueTile, index);
      MATH((Fold::add(line, line.walk[first + done + index])));
    }
    if (done + tiles == line.tiles) break;
    finish_into(kState, kStateTile, kStateTiles);
    drop_chunk(line.chunk_tiles);
  }
  MATH((Fold::finish(line)));
}

// A whole kernel: folds each of this core's lines, and has `finish(line)` release DST and drop the chunk.
template <typename Fold, typename Prologue, typename Finish>
void for_each_line(const Finish& finish) {
  Arguments arguments;
  const Line line(arguments);
  ckernel::compute_kernel_hw_startup(kOutput, kOutput);
  for (uint32_t first = 0; first < Walk::tiles(); first += line.tiles) {
    fold_line<Fold, Prologue>(line, first);
    finish(line);
  }
}

}  // namespace tenstile
