// Where the elements of a strided view lie in tiled DRAM.
#pragma once

#include "prelude/dataflow.h"

#include "common/walk.h"

namespace tenstile {

struct Place {
  uint32_t matrix;
  uint32_t row;
  uint32_t column;
};

// A stack of tiled matrices, a page to a tile.
struct Buffer {
  uint32_t address;
  uint32_t element_bytes;
  uint32_t rows;
  uint32_t columns;

  uint32_t tile_bytes() const { return element_bytes * kTileElements; }

  // Elements are counted in row-major order.
  Place place_of(uint32_t element) const {
    const uint32_t line = element / columns;
    const uint32_t matrix = line / rows;
    return {matrix, line - matrix * rows, element - line * columns};
  }

  [[gnu::noinline]] uint64_t noc_address(const Place& place) const {
    const uint32_t tile_row = place.matrix * tiles_in(rows) + place.row / kTileSide;
    const uint32_t page = tile_row * tiles_in(columns) + place.column / kTileSide;
    const InterleavedAddrGen<true> pages{.bank_base_address = address, .page_size = tile_bytes()};
    return pages.get_noc_addr(page,
                              element_bytes * index_in_tile(place.row % kTileSide, place.column % kTileSide));
  }
};

// The elements of a buffer that make up one tile of a view.
struct Window {
  Buffer buffer;
  uint32_t origin;
  uint32_t down;
  uint32_t across;
  Extent extent;

  // Without the rows and columns that a broadcast repeats.
  Window distinct() const {
    return {buffer, origin, down, across, {down == 0 ? 1 : extent.rows, across == 0 ? 1 : extent.columns}};
  }

  // Whether it is the top left of a page, given the place of its origin. A lone line is cheaper in pieces.
  bool starts_page(const Place& place) const {
    return extent.rows > 1 && extent.columns > 1 && across == 1 && down == buffer.columns &&
           place.row % kTileSide == 0 && place.row + extent.rows <= buffer.rows &&
           place.column % kTileSide == 0 && place.column + extent.columns <= buffer.columns;
  }

  // Whether the rest of that page is padding.
  bool fills_page(const Place& place) const {
    return starts_page(place) && extent.rows == clipped(place.row, kTileSide, buffer.rows) &&
           extent.columns == clipped(place.column, kTileSide, buffer.columns);
  }

  // The lower faces need not move when they are all padding.
  uint32_t page_bytes() const { return buffer.tile_bytes() / (extent.rows > kFaceSide ? 1 : 2); }
};

struct View {
  View() = default;
  View(Arguments& arguments, uint32_t axes)
      : buffer{common_argument(arguments.next()), arguments.next(), arguments.next(), arguments.next()},
        offset(arguments.next()),
        strides(arguments, axes) {}

  Window window(const Tile& tile) const {
    return {buffer, offset + strides.distance_to(tile), strides.down(), strides.across(), tile.extent};
  }

  Buffer buffer{};
  uint32_t offset = 0;
  Strides strides;
};

// A view, each of whose elements may be moved on by a looked-up index.
struct Access {
  [[gnu::noinline]] Access(Arguments& arguments, uint32_t axes)
      : view(arguments, axes), has_lookup(arguments.next() != 0) {
    if (!has_lookup) return;
    lookup_stride = arguments.next();
    lookup_length = arguments.next();
    indices = View(arguments, axes);
  }

  View view;
  bool has_lookup;
  uint32_t lookup_stride = 0;
  uint32_t lookup_length = 0;
  View indices;
};

}  // namespace tenstile
