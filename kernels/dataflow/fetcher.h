// Brings tiles of any view from DRAM into L1. Those of a quantized buffer are dequantized on the way.
#pragma once

#include "dataflow/pieces.h"

namespace tenstile {

// Request any number of tiles, `wait` once, and then `complete` each of them.
class Fetcher {
 public:
  explicit Fetcher(uint32_t scratch) : scratch_(scratch), staging_(scratch + kReadStaging * kWideTileBytes) {}

  [[gnu::noinline]] void request(const View& view, const Tile& tile, uint32_t address) {
    request(view.window(tile).distinct(), address);
  }

  void request(const Access& access, const Tile& tile, uint32_t address) {
    access.has_lookup ? request_looked_up(access, tile, address) : request(access.view, tile, address);
  }

  [[gnu::noinline]] void wait() {
    noc_async_read_barrier();
    for (uint32_t slot = 0; slot < staging_.used(); ++slot) {
      const volatile Staged& piece = staged(slot);
      if (piece.exponent == 0) {
        copy_elements(piece.element_bytes, piece.from, piece.stride, piece.to, piece.step, piece.count);
      } else {
        const Block block{piece.from, *in_l1<uint8_t>(piece.exponent), piece.bits};
        block.unquantize(piece.first, piece.count, piece.element_bytes, piece.to, piece.step);
      }
    }
    staging_.clear();
  }

  // Fills in what a broadcast repeats.
  [[gnu::noinline]] static void complete(const View& view, Extent extent, uint32_t address) {
    const bool repeats_row = view.strides.down() == 0;
    const bool repeats_column = view.strides.across() == 0;
    const uint32_t rows = repeats_row ? 1 : extent.rows;
    const uint32_t element_bytes = view.buffer.element_bytes;
    if (repeats_column) repeat_first_column(address, element_bytes, {rows, extent.columns});
    if (repeats_row) repeat_first_row(address, element_bytes, extent.rows);
  }

  // Gives the address of the distinct elements of a tile of integers, once they have arrived.
  uint32_t fetch_indices(const View& indices, const Tile& tile) {
    const uint32_t address = scratch_ + kIndexTile * kWideTileBytes;
    request(indices, tile, address);
    wait();
    return address;
  }

  [[gnu::always_inline]] void move(const Piece& piece) {
    if (piece.is_quantized() || !piece.moves_directly(NOC_DRAM_READ_ALIGNMENT_BYTES))
      return stage(Piece(piece));
    noc_async_read_one_packet(piece.in_dram, piece.in_tile, piece.bytes());
  }

 private:
  struct Staged {
    uint32_t from;
    uint32_t to;
    uint32_t element_bytes;
    uint32_t count;
    uint32_t step;
    uint32_t stride;
    uint32_t exponent;  // Its address, or 0 if the piece is not quantized.
    uint32_t bits;
    uint32_t first;
  };

  // These are kept in L1, since Wormhole leaves a data-movement core only 2 KiB of stack.
  volatile Staged& staged(uint32_t slot) const {
    return in_l1<Staged>(scratch_ + kStagedPieces * kWideTileBytes)[slot];
  }

  [[gnu::noinline]] void stage(const Piece& piece) {
    if (staging_.used() == Staging::kSlots) wait();
    volatile Staged& note = staged(staging_.used());
    const uint32_t slot = staging_.claim(piece);
    note.from = slot;
    note.to = piece.in_tile;
    note.element_bytes = piece.element_bytes;
    note.count = piece.count;
    note.step = piece.step;
    note.stride = piece.stride;
    note.exponent = piece.is_quantized() ? request_exponent(piece, note) : 0;
    noc_async_read_one_packet(piece.in_dram, slot, piece.bytes());
  }

  uint32_t request_exponent(const Piece& piece, volatile Staged& note) {
    note.bits = piece.packing.bits;
    note.first = piece.packing.first;
    const uint64_t in_dram = piece.in_dram - piece.packing.past_exponent;
    const uint32_t address = staging_.beside_last(in_dram);
    noc_async_read_one_packet(in_dram, address, 1);
    return address;
  }

  [[gnu::noinline]] void request_looked_up(const Access& access, const Tile& tile, uint32_t address) {
    fetch_indices(access.indices, tile);
    move_looked_up(*this, access, access.view.window(tile), scratch_, address);
  }

  [[gnu::noinline]] void request(const Window& window, uint32_t address) {
    const Place place = window.buffer.place_of(window.origin);
    if (window.buffer.is_quantized() || !window.starts_page(place))
      return move_pieces(*this, window, place, address);
    noc_async_read_one_packet(window.buffer.noc_address(place), address, window.page_bytes());
  }

  uint32_t scratch_;
  Staging staging_;
};

}  // namespace tenstile
