// An operand of a product of matrices.
#pragma once

#include "dataflow/fetcher.h"
#include "dataflow/pages.h"

namespace tenstile {

// Tiles, counted along an axis.
struct Span {
  uint32_t first;
  uint32_t count;
};

// Some tiles of a factor, and the order in which they lie in L1.
struct Panel {
  enum Order { kDepthInnermost, kDepthOutermost };

  Span along;
  Span deep;
  Order order = kDepthInnermost;

  uint32_t tiles() const { return along.count * deep.count; }
  uint32_t step_along() const { return order == kDepthInnermost ? deep.count : 1; }
  uint32_t step_deep() const { return order == kDepthInnermost ? 1 : along.count; }
  // Of a tile that lies so far from the panel's first.
  uint32_t slot_of(uint32_t further, uint32_t deeper) const {
    return further * step_along() + deeper * step_deep();
  }
};

// A matrix of `length` by `depth`, or the transpose of that. Depth is the axis that the product sums over.
class Factor {
 public:
  Factor(Arguments& arguments, uint32_t axes)
      : length_(arguments.next()),
        depth_(arguments.next()),
        depth_axis_(arguments.next()),
        is_paged_(arguments.next() != 0) {
    if (is_paged_) {
      pages_ = PagedView(arguments, axes);
    } else {
      view_ = View(arguments, axes);
    }
  }

  uint32_t length() const { return length_; }
  uint32_t depth() const { return depth_; }
  uint32_t tile_bytes() const { return is_paged_ ? pages_.page_bytes() : view_.buffer.tile_bytes(); }

  // Fetches a panel of the matrix that `tile` is in, with zeros past the end of the depth.
  [[gnu::noinline]] void fetch(Fetcher& fetcher, const Tile& tile, const Panel& panel,
                               uint32_t address) const {
    if (is_paged_) {
      fetch_pages(tile, panel, address);
    } else {
      fetch_any_view(fetcher, tile, panel, address);
    }
    // The padding of a quantized page is zeros already.
    const bool ends_in_padding = (panel.deep.first + panel.deep.count) * kTileSide > depth_;
    if (ends_in_padding && tile_bytes() % kTileElements == 0) clear_past_depth(panel, address);
  }

  // For a panel whose tiles `along` are not neighbours, but follow one another in a bank of DRAM.
  void fetch_from_bank(Tile tile, const Panel& panel, uint32_t address) const {
    place(tile, panel.along.first, panel.deep.first);
    const uint32_t position = pages_.position_of(tile);
    const Side deep{panel.deep.count, kTileSide * pages_.strides().along(depth_axis_),
                    panel.along.count * tile_bytes()};
    for (uint32_t turn = 0; turn < deep.count; ++turn)
      pages_.read_from_bank(position + turn * deep.in_dram, address + turn * deep.in_l1, panel.along.count);
    noc_async_read_barrier();
  }

 private:
  void fetch_pages(Tile tile, const Panel& panel, uint32_t address) const {
    place(tile, panel.along.first, panel.deep.first);
    const uint32_t position = pages_.position_of(tile);
    const Side along{panel.along.count, kTileSide * pages_.strides().along(1 - depth_axis_),
                     panel.step_along() * tile_bytes()};
    const Side deep{panel.deep.count, kTileSide * pages_.strides().along(depth_axis_),
                    panel.step_deep() * tile_bytes()};
    const Side& inner = deep.count >= along.count ? deep : along;
    const Side& outer = deep.count >= along.count ? along : deep;
    for (uint32_t turn = 0; turn < outer.count; ++turn) {
      pages_.move<Reading>({position + turn * outer.in_dram, inner.in_dram},
                           {address + turn * outer.in_l1, inner.in_l1}, inner.count);
    }
    noc_async_read_barrier();
  }

  [[gnu::noinline]] void fetch_any_view(Fetcher& fetcher, Tile tile, const Panel& panel,
                                        uint32_t address) const {
    const auto move_to = [&](uint32_t index) {
      const uint32_t along = index / panel.deep.count;
      const uint32_t deep = index % panel.deep.count;
      place(tile, panel.along.first + along, panel.deep.first + deep);
      return address + panel.slot_of(along, deep) * tile_bytes();
    };
    for (uint32_t index = 0; index < panel.tiles(); ++index) fetcher.request(view_, tile, move_to(index));
    fetcher.wait();
    if (view_.strides.down() != 0 && view_.strides.across() != 0) return;
    for (uint32_t index = 0; index < panel.tiles(); ++index) {
      const uint32_t slot = move_to(index);
      Fetcher::complete(view_, tile.extent, slot);
    }
  }

  [[gnu::noinline]] void clear_past_depth(const Panel& panel, uint32_t address) const {
    const uint32_t last = panel.deep.count - 1;
    for (uint32_t along = 0; along < panel.along.count; ++along) {
      Tile tile;
      place(tile, panel.along.first + along, panel.deep.first + last);
      const Extent kept = tile.extent;
      const Extent summed = depth_axis_ == 0 ? Extent{kTileSide, kept.columns} : Extent{kept.rows, kTileSide};
      clear_padding(address + panel.slot_of(along, last) * tile_bytes(), tile_bytes() / kTileElements, kept,
                    summed);
    }
  }

  void place(Tile& tile, uint32_t along, uint32_t deep) const {
    const uint32_t length = clipped(along * kTileSide, kTileSide, length_);
    const uint32_t depth = clipped(deep * kTileSide, kTileSide, depth_);
    tile.corner[1 - depth_axis_] = along * kTileSide;
    tile.corner[depth_axis_] = deep * kTileSide;
    tile.extent = depth_axis_ == 0 ? Extent{depth, length} : Extent{length, depth};
  }

  // One of a panel's two axes, with a tile's step along it.
  struct Side {
    uint32_t count;
    uint32_t in_dram;
    uint32_t in_l1;
  };

  uint32_t length_;
  uint32_t depth_;
  // 0 if the depth runs down the tiles, and 1 if across.
  uint32_t depth_axis_;
  bool is_paged_;
  // Only one of these is given.
  PagedView pages_;
  View view_;
};

}  // namespace tenstile
