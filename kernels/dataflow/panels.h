// Reads a matmul's panels. In a team of cores, one of each row reads the left operand for that row, and one
// of each column reads the right operand for that column. By bank, the whole grid is one row.
#pragma once

#include <type_traits>

#include "dataflow/factor.h"
#include "dataflow/multicast.h"

#include "common/blocking.h"

namespace tenstile {

// One operand's way from DRAM into its circular buffer. A core past the output's edge has no tiles `along`
// it.
template <typename Source>
struct Supply {
  Source source;
  Channel channel;
  uint32_t buffer;
  uint32_t slot;
  Panel::Order order;
  bool is_by_bank;
  Span along;

  void reserve() {
    cb_reserve_back(buffer, slot);
    if (along.count > 0) channel.open();
  }

  void send(Fetcher& fetcher, const Tile& block, Span deep) {
    if (along.count == 0 || !channel.sends()) return;
    fetch(fetcher, block, {along, deep, order});
    channel.send(get_write_ptr(buffer), along.count * deep.count * source.tile_bytes());
  }

  void fetch(Fetcher& fetcher, const Tile& block, const Panel& panel) const {
    if constexpr (std::is_same_v<Source, Factor>) {
      if (is_by_bank) return source.fetch_from_bank(block, panel, get_write_ptr(buffer));
    }
    source.fetch(fetcher, block, panel, get_write_ptr(buffer));
  }

  void push() const {
    if (along.count > 0 && !channel.sends()) channel.receive();
    cb_push_back(buffer, slot);
  }
};

// A whole reader. `Right` is `Factor`, or has the same constructor, `tile_bytes` and `fetch`.
template <typename Right>
void read_panels() {
  Arguments arguments;
  const Walk walk(arguments);
  const Blocking blocking(arguments);
  Supply<Factor> left{{arguments, walk.axes()}, Channel(0), kLeft, blocking.left_slot,
                      Panel::kDepthInnermost,   false,      {}};
  Supply<Right> right{
      {arguments, walk.axes()}, Channel(1), kRight, blocking.right_slot, Panel::kDepthOutermost,
      blocking.column_step > 1, {}};
  Fetcher fetcher(get_write_ptr(kReaderScratch));

  for (uint32_t index = 0; index < Walk::tiles(); index += blocking.rows * blocking.columns) {
    const Tile block = walk[index];
    const Extent inside = blocking.inside(walk, block);
    left.along = {block.corner[0] / kTileSide, inside.rows};
    right.along = {block.corner[1] / kTileSide, inside.columns};
    for (uint32_t done = 0; done < blocking.depth; done += blocking.panel_depth) {
      const Span deep{done, clipped(done, blocking.panel_depth, blocking.depth)};
      left.reserve();
      right.reserve();
      left.send(fetcher, block, deep);
      right.send(fetcher, block, deep);
      left.push();
      right.push();
    }
  }
  noc_async_write_barrier();
  noc_async_atomic_barrier();
}

}  // namespace tenstile
