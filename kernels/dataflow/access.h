// Where the elements of a strided view lie in tiled DRAM.
#pragma once

#include "api/dataflow/dataflow_api.h"

#include "common/walk.h"
#include "dataflow/block_float.h"

namespace tenstile {

struct Place {
  uint32_t matrix;
  uint32_t row;
  uint32_t column;

  uint32_t in_tile() const { return index_in_tile(row % kTileSide, column % kTileSide); }
};

// A stack of tiled matrices, a page to a tile.
struct Buffer {
  uint32_t address;
  uint32_t element_bytes;  // In L1, and unless it is packed in DRAM too.
  bool packed;             // As bfp8_b.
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
    const InterleavedAddrGen<true> pages{.bank_base_address = address,
                                         .page_size = packed ? kPackedTileBytes : tile_bytes()};
    return pages.get_noc_addr(page,
                              packed ? kSharedExponents + place.in_tile() : element_bytes * place.in_tile());
  }

  uint32_t past_exponent(const Place& place) const {
    return packed ? kSharedExponents + place.in_tile() - place.in_tile() / kFaceSide : 0;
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

  // The address of the page of a packed buffer that it starts.
  uint64_t packed_page() const { return buffer.noc_address(buffer.place_of(origin)) - kSharedExponents; }
};

// One argument holds the size of an element, and above it whether the buffer is packed.
inline Buffer read_buffer(Arguments& arguments) {
  constexpr uint32_t kPacked = 8;
  const uint32_t address = common_argument(arguments.next());
  const uint32_t encoding = arguments.next();
  return {address, encoding % kPacked, encoding >= kPacked, arguments.next(), arguments.next()};
}

struct View {
  View() = default;
  View(Arguments& arguments, uint32_t axes)
      : buffer(read_buffer(arguments)), offset(arguments.next()), strides(arguments, axes) {}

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
