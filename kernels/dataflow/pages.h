// Moves the tiles of a view that lines up with its buffer's pages, in plain loops.
// lib/backends/tenstorrent/lower/paging.ts finds such views.
#pragma once

#include "common/walk.h"
#include "dataflow/interleaved.h"

namespace tenstile {

struct Reading {
  static void move(uint64_t page, uint32_t tile, uint32_t bytes) {
    noc_async_read_one_packet(page, tile, bytes);
  }
};

struct Writing {
  static void move(uint64_t page, uint32_t tile, uint32_t bytes) {
    noc_async_write_one_packet(tile, page, bytes);
  }
};

// Evenly spaced tiles, in DRAM or in L1.
struct Series {
  uint32_t first;
  uint32_t step;
};

// A position counts 1,024 for each page, and 32 for each row of one.
class PagedView {
 public:
  PagedView() = default;
  PagedView(Arguments& arguments, uint32_t axes)
      : pages_{common_argument(arguments.next()), arguments.next(), arguments.next() != 0},
        piece_bytes_(arguments.next()),
        second_piece_(arguments.next()),
        face_row_bytes_(arguments.next()),
        offset_(arguments.next()),
        strides_(arguments, axes) {}

  uint32_t page_bytes() const { return pages_.page_bytes; }
  uint32_t position_of(const Tile& tile) const { return offset_ + strides_.distance_to(tile); }
  const Strides& strides() const { return strides_; }

  template <typename Direction>
  void move(Series positions, Series tiles, uint32_t count) const {
    if ((second_piece_ | face_row_bytes_) != 0) return move_pieces<Direction>(positions, tiles, count);
    if (pages_.is_in_l1) return move_pages<Direction>(pages_.banks<false>(), positions, tiles, count);
    move_pages<Direction>(pages_.banks<true>(), positions, tiles, count);
  }

  // Reads a page of DRAM, and those that follow it in its bank.
  void read_from_bank(uint32_t position, uint32_t address, uint32_t count) const {
    noc_async_read(pages_.banks<true>().get_noc_addr(position / kTileElements), address,
                   count * page_bytes());
  }

 private:
  template <typename Direction, typename Banks>
  void move_pages(const Banks banks, Series positions, Series tiles, uint32_t count) const {
    const uint32_t bytes = piece_bytes_;
    for (; count > 0; --count, positions.first += positions.step, tiles.first += tiles.step)
      Direction::move(banks.get_noc_addr(positions.first / kTileElements), tiles.first, bytes);
  }

  template <typename Direction>
  [[gnu::noinline]] void move_pieces(Series positions, Series tiles, uint32_t count) const {
    const Interleaved pages = pages_;
    const uint32_t bytes = piece_bytes_;
    for (; count > 0; --count, positions.first += positions.step, tiles.first += tiles.step) {
      const uint32_t face_row = index_in_tile(positions.first / kTileSide % kTileSide, 0) / kFaceSide;
      const uint64_t piece = pages.noc_address(positions.first / kTileElements, face_row * face_row_bytes_);
      Direction::move(piece, tiles.first, bytes);
      if (second_piece_ != 0) Direction::move(piece + second_piece_, tiles.first + second_piece_, bytes);
    }
  }

  Interleaved pages_;
  uint32_t piece_bytes_;
  // How far a second piece lies past the first, in the page and in L1 alike, or 0 if there is none.
  uint32_t second_piece_;
  // Not 0 if a tile is one row, from anywhere in its page.
  uint32_t face_row_bytes_;
  uint32_t offset_;
  Strides strides_;
};

// A view's tiles in the order of a walk. Addresses are worked out afresh only for each run of the innermost
// loop.
class PageStream {
 public:
  PageStream() = default;
  PageStream(Arguments& arguments, const Walk& walk)
      : view_(arguments, walk.axes()),
        positions_{0, walk.innermost_step(view_.strides())},
        left_(0),
        turn_(0) {}

  // How many tiles, up to `most`, one `move` can take. At the end of the walk that is 0.
  uint32_t ready(const Walk& walk, uint32_t most) {
    if (left_ == 0) start_run(walk);
    return lesser(left_, most);
  }

  template <typename Direction>
  void move(Series tiles, uint32_t count) {
    const Series positions = positions_;
    positions_.first += count * positions.step;
    left_ -= count;
    view_.move<Direction>(positions, tiles, count);
  }

 private:
  [[gnu::noinline]] void start_run(const Walk& walk) {
    while (left_ == 0 && turn_ < Walk::tiles()) {
      const Tile tile = walk[turn_];
      const uint32_t turns = walk.run_from(turn_);
      positions_.first = view_.position_of(tile);
      left_ = walk.before_edge(tile, turns);
      turn_ += turns;
    }
  }

  PagedView view_;
  Series positions_;
  uint32_t left_;
  uint32_t turn_;
};

}  // namespace tenstile
