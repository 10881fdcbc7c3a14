// Takes tiles from L1 to any view in DRAM. It writes no byte of another element, so cores that share a page
// do not race.
#pragma once

#include "dataflow/fetcher.h"

namespace tenstile {

class Storer {
 public:
  Storer(uint32_t scratch, Fetcher& fetcher)
      : scratch_(scratch), staging_(scratch + kWriteStaging * kWideTileBytes), fetcher_(fetcher) {}

  // The tile's place in L1 is in use until `flush`.
  void store(const Access& access, const Tile& tile, uint32_t address) {
    const Window window = access.view.window(tile);
    if (access.has_lookup) {
      fetcher_.fetch_indices(access.indices, tile);
      return move_looked_up(*this, access, window, scratch_, address);
    }
    const Place place = window.buffer.place_of(window.origin);
    if (!window.fills_page(place)) return move_pieces(*this, window, place, address);
    noc_async_write_one_packet(address, window.buffer.noc_address(place), window.page_bytes());
  }

  void flush() {
    noc_async_writes_flushed();
    staging_.clear();
  }

  [[gnu::always_inline]] void move(const Piece& piece) {
    if (!piece.moves_directly(kWriteAlignment)) return stage(Piece(piece));
    noc_async_write_one_packet(piece.in_tile, piece.in_dram, piece.bytes());
  }

 private:
  static constexpr uint32_t kWriteAlignment = 16;

  [[gnu::noinline]] void stage(const Piece& piece) {
    if (staging_.used() == Staging::kSlots) flush();
    const uint32_t slot = staging_.claim(piece);
    copy_elements(piece.element_bytes, piece.in_tile, piece.step, slot, 1, piece.count);
    noc_async_write_one_packet(slot, piece.in_dram, piece.bytes());
  }

  uint32_t scratch_;
  Staging staging_;
  Fetcher& fetcher_;
};

}  // namespace tenstile
