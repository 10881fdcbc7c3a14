// Reads a matmul's panels. In a team of cores, the first of each row reads the left operand for that row, and
// the first of each column reads the right operand for that column.
#include "dataflow/factor.h"
#include "dataflow/multicast.h"

#include "common/blocking.h"

namespace tenstile {

// One operand's way from DRAM into its circular buffer. A core past the output's edge has no tiles `along`
// it.
struct Supply {
  Factor factor;
  Channel channel;
  uint32_t buffer;
  uint32_t slot;
  Span along;

  void reserve() {
    cb_reserve_back(buffer, slot);
    if (along.count > 0) channel.open();
  }

  void send(Fetcher& fetcher, const Tile& block, Span deep) {
    if (along.count == 0 || !channel.sends()) return;
    factor.fetch(fetcher, block, along, deep, get_write_ptr(buffer), factor.tile_bytes());
    channel.send(get_write_ptr(buffer), along.count * deep.count * factor.tile_bytes());
  }

  void push() const {
    if (along.count > 0 && !channel.sends()) channel.receive();
    cb_push_back(buffer, slot);
  }
};

}  // namespace tenstile

void kernel_main() {
  using namespace tenstile;
  Arguments arguments;
  const Walk walk(arguments);
  const Blocking blocking(arguments);
  Supply supplies[] = {{Factor(arguments, walk.axes()), Channel(0), kLeft, blocking.left_slot, {}},
                       {Factor(arguments, walk.axes()), Channel(1), kRight, blocking.right_slot, {}}};
  Fetcher fetcher(get_write_ptr(kReaderScratch));

  for (uint32_t index = 0; index < Walk::tiles(); index += blocking.rows * blocking.columns) {
    const Tile block = walk[index];
    const Extent inside = blocking.inside(walk, block);
    supplies[0].along = {block.corner[0] / kTileSide, inside.rows};
    supplies[1].along = {block.corner[1] / kTileSide, inside.columns};
    for (uint32_t done = 0; done < blocking.depth; done += blocking.panel_depth) {
      const Span deep{done, clipped(done, blocking.panel_depth, blocking.depth)};
      for (Supply& supply : supplies) supply.reserve();
      for (Supply& supply : supplies) supply.send(fetcher, block, deep);
      for (const Supply& supply : supplies) supply.push();
    }
  }
  noc_async_write_barrier();
  noc_async_atomic_barrier();
}
