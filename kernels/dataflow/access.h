// Where the elements of a strided view lie in a buffer of tiles.
#pragma once

#include "common/walk.h"
#include "dataflow/block_float.h"
#include "dataflow/interleaved.h"

namespace tenstile {

struct Place {
  uint32_t matrix;
  uint32_t row;
  uint32_t column;

  uint32_t in_tile() const { return index_in_tile(row % kTileSide, column % kTileSide); }
};

// Where the elements of a quantized piece lie in their block. All 0 for any other piece.
struct Packing {
  // How far the block lies past its exponent.
  uint16_t past_exponent;
  uint8_t bits;
  uint8_t first;
};

// A stack of tiled matrices, a page to a tile. lib/backends/tenstorrent/storage.ts says in what order.
struct Buffer {
  static constexpr uint32_t kBankMultiple = 24;

  uint32_t address;
  // In a circular buffer, and unless it is quantized in its pages too.
  uint32_t element_bytes;
  // Of each element, if it is quantized.
  uint8_t packed_bits;
  bool is_in_l1;
  bool is_by_columns;
  uint32_t rows;
  uint32_t columns;

  bool is_quantized() const { return packed_bits != 0; }
  uint32_t tile_bytes() const { return element_bytes * kTileElements; }
  uint32_t page_bytes() const { return is_quantized() ? quantized_tile_bytes(packed_bits) : tile_bytes(); }

  // A distance may be negative.
  int32_t lines_in(uint32_t distance) const {
    return static_cast<int32_t>(distance) / static_cast<int32_t>(columns);
  }
  bool is_whole_lines(uint32_t distance) const { return lines_in(distance) * columns == distance; }

  // Elements are counted in row-major order.
  Place place_of(uint32_t element) const {
    const uint32_t line = element / columns;
    const uint32_t matrix = line / rows;
    return {matrix, line - matrix * rows, element - line * columns};
  }

  // Of an element, or in a quantized buffer of its block.
  [[gnu::noinline]] uint64_t noc_address(const Place& place) const {
    const uint32_t tile_row = place.matrix * tiles_in(rows) + place.row / kTileSide;
    const uint32_t tile_column = place.column / kTileSide;
    const uint32_t page = tile_row * tiles_in(columns) + tile_column;
    if (!is_quantized())
      return Interleaved{address, tile_bytes(), is_in_l1}.noc_address(page, element_bytes * place.in_tile());
    const uint32_t pages_down = (tiles_in(rows) + kBankMultiple - 1) / kBankMultiple * kBankMultiple;
    return Interleaved{address, page_bytes(), false}.noc_address(
        is_by_columns ? tile_column * pages_down + tile_row : page,
        start_of_block(place.in_tile() / kFaceSide, packed_bits));
  }

  Packing packing_of(const Place& place) const {
    if (!is_quantized()) return {};
    const uint32_t block = place.in_tile() / kFaceSide;
    return {static_cast<uint16_t>(start_of_block(block, packed_bits) - block), packed_bits,
            static_cast<uint8_t>(place.column % kFaceSide)};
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

  // Whether each of its rows is the start of one row of one page, given the place of its origin.
  bool has_whole_rows(const Place& place) const {
    return across == 1 && !buffer.is_quantized() && buffer.is_whole_lines(down) &&
           place.column % kTileSide == 0 && place.column + extent.columns <= buffer.columns;
  }

  // The lower faces need not move when they are all padding.
  uint32_t page_bytes() const { return buffer.tile_bytes() / (extent.rows > kFaceSide ? 1 : 2); }

  // The address of the page of a quantized buffer that it starts.
  uint64_t quantized_page() const { return buffer.noc_address(buffer.place_of(origin)) - kSharedExponents; }
};

// One argument holds the size of an element in its low byte, the packed bits in the next, and then two flags.
inline Buffer read_buffer(Arguments& arguments) {
  const uint32_t address = common_argument(arguments.next());
  const uint32_t encoding = arguments.next();
  return {address,
          encoding & 0xff,
          static_cast<uint8_t>(encoding >> 8),
          (encoding >> 16 & 1) != 0,
          (encoding >> 17 & 1) != 0,
          arguments.next(),
          arguments.next()};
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
  Strides strides{};
};

// A view, each of whose elements may be moved on by a looked-up index.
struct Access {
  Access() = default;
  [[gnu::noinline]] Access(Arguments& arguments, uint32_t axes)
      : view(arguments, axes), has_lookup(arguments.next() != 0) {
    if (!has_lookup) return;
    lookup_stride = arguments.next();
    lookup_length = arguments.next();
    indices = View(arguments, axes);
  }

  View view;
  bool has_lookup = false;
  uint32_t lookup_stride = 0;
  uint32_t lookup_length = 0;
  View indices;
};

}  // namespace tenstile
