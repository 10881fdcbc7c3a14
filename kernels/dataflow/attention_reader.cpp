// Reads a tile's worth of queries, and then only the tiles of keys and values that some of them see.
#include "dataflow/factor.h"

namespace tenstile {

// An operand that may be left out.
struct Optional {
  Optional(Arguments& arguments, uint32_t axes) : given(arguments.next() != 0), access(arguments, axes) {}

  bool given;
  Access access;
};

// Gives each query's bound, kept within the keys that there are.
inline void fetch_bound(Fetcher& fetcher, const Optional& bound, Tile queries, uint32_t keys,
                        uint32_t otherwise, uint32_t address) {
  queries.corner[1] = 0;
  queries.extent.columns = 1;
  const View& view = bound.access.view;
  const uint32_t fetched = bound.given ? fetcher.fetch_indices(view, queries) : 0;
  for (uint32_t row = 0; row < queries.extent.rows; ++row) {
    const uint32_t distinct_row = view.strides.down() == 0 ? 0 : row;
    const uint32_t value = bound.given ? in_l1(fetched)[index_in_tile(distinct_row, 0)] : otherwise;
    const uint32_t clamped = static_cast<int32_t>(value) < 0 ? 0 : lesser(value, keys);
    volatile uint32_t* columns = in_l1(address) + index_in_tile(row, 0);
    for (uint32_t column = 0; column < kFaceSide; column += 2) columns[column] = clamped;
  }
}

// The left faces of the tile have each query's first key in their even columns, and its end in the odd ones.
// Sums them up for the compute kernel, and gives the tiles of keys to read: never none.
inline Span summarize_bounds(volatile uint32_t* bounds, uint32_t queries, uint32_t keys) {
  uint32_t earliest = keys - 1;
  uint32_t latest = 0;
  bounds[kSeenByAllFrom] = 0;
  bounds[kSeenByAllUpTo] = keys;
  for (uint32_t row = 0; row < queries; ++row) {
    const uint32_t start = bounds[index_in_tile(row, 0)];
    const uint32_t end = bounds[index_in_tile(row, 1)];
    if (start > bounds[kSeenByAllFrom]) bounds[kSeenByAllFrom] = start;
    if (end < bounds[kSeenByAllUpTo]) bounds[kSeenByAllUpTo] = end;
    if (start >= end) continue;
    if (start < earliest) earliest = start;
    if (end > latest) latest = end;
  }
  const Span tiles{earliest / kTileSide, latest == 0 ? 1 : tiles_in(latest) - earliest / kTileSide};
  bounds[kFirstKeyTile] = tiles.first;
  bounds[kEndKeyTile] = tiles.first + tiles.count;
  return tiles;
}

class AttentionReader {
 public:
  AttentionReader(Arguments& arguments, uint32_t axes)
      : slot_(arguments.next()),
        widens_(arguments.next() != 0),
        queries_(arguments, axes),
        keys_(arguments, axes),
        values_(arguments, axes),
        mask_(arguments, axes),
        key_start_(arguments, axes),
        key_end_(arguments, axes) {}

  void read(const Tile& queries) {
    const Span depth{0, tiles_in(queries_.depth())};
    const Span seen = push_bounds(queries);
    push_panel(kLeft, queries_, queries, {queries.corner[0] / kTileSide, 1}, depth);
    for (uint32_t key_tile = seen.first; key_tile < seen.first + seen.count; ++key_tile) {
      push_panel(kRight, keys_, queries, {key_tile, 1}, depth);
      if (mask_.given) push_mask(queries, key_tile);
      push_panel(kValues, values_, queries, {0, tiles_in(values_.length())}, {key_tile, 1});
    }
  }

 private:
  Span push_bounds(const Tile& queries) {
    cb_reserve_back(kBounds, 1);
    const uint32_t address = get_write_ptr(kBounds);
    fetch_bound(fetcher_, key_start_, queries, keys_.length(), 0, address);
    fetch_bound(fetcher_, key_end_, queries, keys_.length(), keys_.length(), address + sizeof(uint32_t));
    const Span seen = summarize_bounds(in_l1(address), queries.extent.rows, keys_.length());
    cb_push_back(kBounds, 1);
    return seen;
  }

  void push_panel(uint32_t buffer, const Factor& factor, const Tile& queries, Span along, Span deep) {
    cb_reserve_back(buffer, slot_);
    const uint32_t pitch = widens_ ? kWideTileBytes : factor.tile_bytes();
    factor.fetch(fetcher_, queries, along, deep, get_write_ptr(buffer), pitch);
    cb_push_back(buffer, slot_);
  }

  void push_mask(Tile tile, uint32_t key_tile) {
    tile.corner[1] = key_tile * kTileSide;
    tile.extent.columns = clipped(tile.corner[1], kTileSide, keys_.length());
    cb_reserve_back(kMask, 1);
    fetcher_.request(mask_.access, tile, get_write_ptr(kMask));
    fetcher_.wait();
    Fetcher::complete(mask_.access, tile.extent, get_write_ptr(kMask));
    cb_push_back(kMask, 1);
  }

  uint32_t slot_;
  // Whether the compute kernel widens bf16 tiles, each of which then takes the room of an f32 one.
  bool widens_;
  Factor queries_;
  Factor keys_;
  Factor values_;
  Optional mask_;
  Optional key_start_;
  Optional key_end_;
  Fetcher fetcher_{get_write_ptr(kReaderScratch)};
};

}  // namespace tenstile

void kernel_main() {
  using namespace tenstile;
  Arguments arguments;
  const Walk walk(arguments);
  AttentionReader reader(arguments, walk.axes());
  for (uint32_t index = 0; index < Walk::tiles(); index += tiles_in(walk.columns())) reader.read(walk[index]);
}
