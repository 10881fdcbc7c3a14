// Stores the output. It also reads the operands of whatever follows an anchor, since they share the output's
// walk. Those run one batch ahead, so that computing does not wait for storing.
#pragma once

#include "dataflow/operands.h"
#include "dataflow/storer.h"

namespace tenstile {

// Stores a batch, and tells whether there may be more.
inline bool store_pages(PageStream& output, const Walk& walk, uint32_t batch_tiles) {
  uint32_t tiles = 0;
  while (tiles < batch_tiles) {
    const uint32_t count = output.ready(walk, batch_tiles - tiles);
    if (count == 0) break;
    cb_wait_front(kOutput, tiles + count);
    output.move<Writing>(slots_of(kOutput, get_read_ptr(kOutput) + tiles * get_tile_size(kOutput)), count);
    tiles += count;
  }
  if (tiles == 0) return false;
  noc_async_writes_flushed();
  cb_pop_front(kOutput, tiles);
  return tiles == batch_tiles;
}

[[gnu::noinline]] inline void write_pages(Arguments& arguments, const Walk& walk, const OperandList& list) {
  PageStream output(arguments, walk);
  PagedOperands operands(arguments, walk, list);
  bool is_feeding = operands.feed();
  do {
    is_feeding = is_feeding && operands.feed();
  } while (store_pages(output, walk, list.batch_tiles));
}

inline void store_tiles(Storer& storer, const Access& output, const Tiles& tiles) {
  cb_wait_front(kOutput, tiles.size());
  for (uint32_t i = 0; i < tiles.size(); ++i)
    storer.store(output, tiles[i], get_read_ptr(kOutput) + i * get_tile_size(kOutput));
  storer.flush();
  cb_pop_front(kOutput, tiles.size());
}

[[gnu::noinline]] inline void write_any_view(Arguments& arguments, const Walk& walk,
                                             const OperandList& list) {
  const Access output(arguments, walk.axes());
  const Operands operands(arguments, walk.axes(), list);
  Fetcher fetcher(get_write_ptr(kWriterScratch));
  Storer storer(get_write_ptr(kWriterScratch), fetcher);
  Tiles ahead;
  Tiles due;
  do {
    due = ahead;
    ahead.advance(walk);
    operands.feed(fetcher, ahead);
    if (due.size() > 0) store_tiles(storer, output, due);
  } while (ahead.size() > 0);
}

// All that a writer does for the views that come next in its arguments.
inline void write_walk(Arguments& arguments, const Walk& walk) {
  const OperandList list(arguments);
  if (list.are_paged) {
    write_pages(arguments, walk, list);
  } else {
    write_any_view(arguments, walk, list);
  }
  noc_async_write_barrier();
}

}  // namespace tenstile
