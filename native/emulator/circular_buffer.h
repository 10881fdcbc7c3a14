// The bookkeeping of a circular buffer on one core.
#pragma once

#include <string>

#include "emulator/chip.h"

namespace tenstile::emulator {

struct Kernel;

class CircularBuffer {
 public:
  CircularBuffer(const worker::CircularBuffer& description, uint32_t address);

  uint32_t index() const { return description_.index; }
  TileFormat format() const { return description_.format; }
  bool unpacks_to_dst() const;
  uint32_t tile_bytes() const { return worker::tile_bytes(format()); }
  uint32_t begin() const { return address_; }
  uint32_t end() const { return address_of(description_.tiles); }
  uint32_t filled_tiles() const { return filled_; }
  uint32_t free_tiles() const { return description_.tiles - filled_; }
  std::string name() const;
  std::string state() const;

  // The running kernel's calls. `reserve` and `wait` suspend it for as long as they must.
  void reserve(uint32_t tiles);
  void push(uint32_t tiles);
  void wait(uint32_t tiles);
  void pop(uint32_t tiles);
  // Every kernel has pointers of its own, which only its own pushes and pops move.
  uint32_t write_address() const;
  uint32_t read_address() const;

  // The address of a tile that the running kernel has waited for, or has reserved.
  uint32_t awaited_tile(const char* call, uint32_t tile) const;
  uint32_t reserved_tile(const char* call, uint32_t tile) const;
  uint32_t next_tile_to_pack() { return packed_++; }

  // Faults if the running kernel's writing there would destroy tiles that wait for another.
  void check_overwrite(uint32_t address, uint32_t bytes) const;
  void check_all_awaited() const;
  // Poisons what this launch has not touched yet, up to an address.
  void touch(uint32_t end_address) {
    if (end_address > address_of(touched_)) poison_up_to(end_address);
  }

 private:
  uint32_t address_of(uint32_t tile) const { return address_ + tile * tile_bytes(); }
  void claim(const char* call, const Kernel*& owner) const;
  void check_block(const char* call, uint32_t first, uint32_t tiles) const;
  void poison_up_to(uint32_t end_address);

  worker::CircularBuffer description_;
  uint32_t address_;
  const Kernel* producer_ = nullptr;
  const Kernel* consumer_ = nullptr;
  // All in tiles.
  uint32_t front_ = 0;
  uint32_t back_ = 0;
  uint32_t filled_ = 0;
  uint32_t reserved_ = 0;
  uint32_t awaited_ = 0;
  uint32_t packed_ = 0;
  uint32_t touched_ = 0;
};

}  // namespace tenstile::emulator
