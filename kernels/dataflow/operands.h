// Feeds an expression's operands to their circular buffers, several tiles to a barrier.
#pragma once

#include "dataflow/fetcher.h"
#include "dataflow/pages.h"

namespace tenstile {

// The tiles of a circular buffer from an address on.
inline Series slots_of(uint32_t buffer, uint32_t first) {
  return {first, static_cast<uint32_t>(get_tile_size(buffer))};
}

// Where the operands go, and whether all of the kernel's views are paged. Their views follow.
struct OperandList {
  explicit OperandList(Arguments& arguments)
      : are_paged(arguments.next() != 0),
        repeats_here(arguments.next() != 0),
        batch_tiles(arguments.next()),
        first_buffer(arguments.next()),
        count(arguments.next()) {}

  bool are_paged;
  // Whether a broadcast is filled in here, and not by the compute kernel.
  bool repeats_here;
  // Circular buffers hold two batches and only the last is short, so none wraps.
  uint32_t batch_tiles;
  uint32_t first_buffer;
  uint32_t count;
};

class PagedOperands {
 public:
  PagedOperands(Arguments& arguments, const Walk& walk, const OperandList& list)
      : walk_(walk), batch_tiles_(list.batch_tiles), first_buffer_(list.first_buffer), count_(list.count) {
    for (uint32_t operand = 0; operand < count_; ++operand) streams_[operand] = PageStream(arguments, walk);
  }

  // Feeds a batch, and tells whether there may be more.
  bool feed() {
    uint32_t tiles = 0;
    for (uint32_t operand = 0; operand < count_; ++operand)
      tiles = request(streams_[operand], first_buffer_ + operand);
    if (tiles == 0) return false;
    noc_async_read_barrier();
    for (uint32_t operand = 0; operand < count_; ++operand) cb_push_back(first_buffer_ + operand, tiles);
    return tiles == batch_tiles_;
  }

 private:
  // They take the circular buffers below it.
  static constexpr uint32_t kMostOperands = kLeft;

  uint32_t request(PageStream& stream, uint32_t buffer) const {
    cb_reserve_back(buffer, batch_tiles_);
    Series slots = slots_of(buffer, get_write_ptr(buffer));
    uint32_t tiles = 0;
    while (tiles < batch_tiles_) {
      const uint32_t count = stream.ready(walk_, batch_tiles_ - tiles);
      if (count == 0) break;
      stream.move<Reading>(slots, count);
      slots.first += count * slots.step;
      tiles += count;
    }
    return tiles;
  }

  const Walk& walk_;
  uint32_t batch_tiles_;
  uint32_t first_buffer_;
  uint32_t count_;
  PageStream streams_[kMostOperands];
};

// The next tiles of a walk that are not empty. They are the smallest batch, as each takes much of a small
// stack.
class Tiles {
 public:
  void advance(const Walk& walk) {
    for (size_ = 0; size_ < kMost && next_ < Walk::tiles(); ++next_) {
      tiles_[size_] = walk[next_];
      if (!tiles_[size_].extent.empty()) ++size_;
    }
  }

  uint32_t size() const { return size_; }
  const Tile& operator[](uint32_t index) const { return tiles_[index]; }

 private:
  static constexpr uint32_t kMost = 4;

  Tile tiles_[kMost];
  uint32_t size_ = 0;
  uint32_t next_ = 0;
};

// Operands with any views, which are the last of a kernel's arguments.
class Operands {
 public:
  Operands(const Arguments& arguments, uint32_t axes, const OperandList& list)
      : axes_(axes), list_(list), accesses_(arguments) {}

  void feed(Fetcher& fetcher, const Tiles& tiles) const {
    if (tiles.size() == 0) return;
    for_each([&](const Access& access, uint32_t buffer) {
      cb_reserve_back(buffer, tiles.size());
      for (uint32_t i = 0; i < tiles.size(); ++i) fetcher.request(access, tiles[i], slot(buffer, i));
    });
    fetcher.wait();
    if (list_.repeats_here) {
      for_each([&](const Access& access, uint32_t buffer) {
        for (uint32_t i = 0; i < tiles.size() && !access.has_lookup; ++i)
          Fetcher::complete(access.view, tiles[i].extent, slot(buffer, i));
      });
    }
    for (uint32_t operand = 0; operand < list_.count; ++operand)
      cb_push_back(list_.first_buffer + operand, tiles.size());
  }

 private:
  static uint32_t slot(uint32_t buffer, uint32_t index) {
    return get_write_ptr(buffer) + index * get_tile_size(buffer);
  }

  template <typename Visit>
  void for_each(const Visit& visit) const {
    Arguments arguments = accesses_;
    for (uint32_t operand = 0; operand < list_.count; ++operand)
      visit(Access(arguments, axes_), list_.first_buffer + operand);
  }

  uint32_t axes_;
  OperandList list_;
  Arguments accesses_;
};

[[gnu::noinline]] inline void feed_pages(Arguments& arguments, const Walk& walk, const OperandList& list) {
  PagedOperands operands(arguments, walk, list);
  while (operands.feed()) continue;
}

[[gnu::noinline]] inline void feed_any_views(Arguments& arguments, const Walk& walk,
                                             const OperandList& list) {
  const Operands operands(arguments, walk.axes(), list);
  Fetcher fetcher(get_write_ptr(kReaderScratch));
  Tiles tiles;
  for (tiles.advance(walk); tiles.size() > 0; tiles.advance(walk)) operands.feed(fetcher, tiles);
}

// All that a reader does for the operands that come next in its arguments.
inline void feed_walk(Arguments& arguments, const Walk& walk) {
  if (Walk::tiles() == 0) return;
  const OperandList list(arguments);
  if (list.are_paged) return feed_pages(arguments, walk, list);
  feed_any_views(arguments, walk, list);
}

}  // namespace tenstile
