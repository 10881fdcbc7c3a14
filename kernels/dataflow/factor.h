// An operand of a product of matrices.
#pragma once

#include "dataflow/fetcher.h"

namespace tenstile {

// Tiles, counted along an axis.
struct Span {
  uint32_t first;
  uint32_t count;
};

// A matrix of `length` by `depth`, or the transpose of that. Depth is the axis that the product sums over.
class Factor {
 public:
  Factor(Arguments& arguments, uint32_t axes)
      : access_(arguments, axes),
        length_(arguments.next()),
        depth_(arguments.next()),
        depth_runs_down_(arguments.next() != 0),
        stays_packed_(arguments.next() != 0) {}

  uint32_t length() const { return length_; }
  uint32_t depth() const { return depth_; }
  uint32_t tile_bytes() const { return stays_packed_ ? kPackedTileBytes : access_.view.buffer.tile_bytes(); }

  // Fetches a panel of the matrix that `tile` is in, depth innermost, with zeros past the end of the depth.
  // Its tiles go `pitch` bytes apart.
  [[gnu::noinline]] void fetch(Fetcher& fetcher, Tile tile, Span along, Span deep, uint32_t address,
                               uint32_t pitch) const {
    const uint32_t tiles = along.count * deep.count;
    const auto move_to = [&](uint32_t index) {
      place(tile, along.first + index / deep.count, deep.first + index % deep.count);
      return address + index * pitch;
    };
    for (uint32_t index = 0; index < tiles; ++index) request(fetcher, tile, move_to(index));
    fetcher.wait();
    for (uint32_t index = 0; index < tiles; ++index) complete(tile, move_to(index));
  }

 private:
  void request(Fetcher& fetcher, const Tile& tile, uint32_t address) const {
    if (!stays_packed_) return fetcher.request(access_, tile, address);
    noc_async_read(access_.view.window(tile).packed_page(), address, kPackedTileBytes);
  }

  void place(Tile& tile, uint32_t along, uint32_t deep) const {
    const uint32_t length = clipped(along * kTileSide, kTileSide, length_);
    const uint32_t depth = clipped(deep * kTileSide, kTileSide, depth_);
    tile.corner[depth_runs_down_ ? 1 : 0] = along * kTileSide;
    tile.corner[depth_runs_down_ ? 0 : 1] = deep * kTileSide;
    tile.extent = depth_runs_down_ ? Extent{depth, length} : Extent{length, depth};
  }

  void complete(const Tile& tile, uint32_t address) const {
    if (stays_packed_) return;
    const Extent kept = tile.extent;
    Fetcher::complete(access_, kept, address);
    if ((depth_runs_down_ ? kept.rows : kept.columns) == kTileSide) return;
    const Extent summed = depth_runs_down_ ? Extent{kTileSide, kept.columns} : Extent{kept.rows, kTileSide};
    clear_padding(address, access_.view.buffer.element_bytes, kept, summed);
  }

  Access access_;
  uint32_t length_;
  uint32_t depth_;
  bool depth_runs_down_;
  // Its tiles are whole pages of bfp8_b, whose padding is zeros already.
  bool stays_packed_;
};

}  // namespace tenstile
