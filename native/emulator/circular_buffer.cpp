#include "emulator/circular_buffer.h"

#include <algorithm>

#include "emulator/core.h"

namespace tenstile::emulator {

CircularBuffer::CircularBuffer(const worker::CircularBuffer& description, uint32_t address)
    : description_(description), address_(address) {}

bool CircularBuffer::unpacks_to_dst() const {
  if (format() == TileFormat::F32) return description_.unpack_to_dst;
  return format() == TileFormat::I32 || format() == TileFormat::U32;
}

std::string CircularBuffer::name() const { return join({"circular buffer ", index()}); }

std::string CircularBuffer::state() const {
  return join({name(), ", which holds ", filled_, " of ", description_.tiles, " tiles"});
}

void CircularBuffer::claim(const char* call, const Kernel*& owner) const {
  if (owner && owner != running_kernel) {
    fault({call, " on ", name(), ", whose pointer only the ", owner->role_name(), " kernel keeps"});
  }
  owner = running_kernel;
}

void CircularBuffer::check_block(const char* call, uint32_t first, uint32_t tiles) const {
  if (tiles <= description_.tiles - first) return;
  const char* problem =
      tiles > description_.tiles ? " tiles can never fit " : " tiles wraps around the end of ";
  fault({call, ": a block of ", tiles, problem, name(), ", which is at tile ", first, " of ",
         description_.tiles});
}

void CircularBuffer::reserve(uint32_t tiles) {
  claim("cb_reserve_back", producer_);
  check_block("cb_reserve_back", back_, tiles);
  running_kernel->wait_for({.kind = Wait::Kind::Space, .amount = tiles, .buffer = this});
  reserved_ = std::max(reserved_, tiles);
}

void CircularBuffer::push(uint32_t tiles) {
  claim("cb_push_back", producer_);
  if (tiles > reserved_)
    fault({"cb_push_back of ", tiles, " tiles to ", name(), ", with ", reserved_, " reserved"});
  running_kernel->core.check_arrived("cb_push_back", address_of(back_), tiles * tile_bytes());
  back_ = (back_ + tiles) % description_.tiles;
  reserved_ -= tiles;
  filled_ += tiles;
  packed_ = 0;
  access_epoch++;
}

void CircularBuffer::wait(uint32_t tiles) {
  claim("cb_wait_front", consumer_);
  check_block("cb_wait_front", front_, tiles);
  running_kernel->wait_for({.kind = Wait::Kind::Tiles, .amount = tiles, .buffer = this});
  awaited_ = std::max(awaited_, tiles);
}

void CircularBuffer::pop(uint32_t tiles) {
  claim("cb_pop_front", consumer_);
  if (tiles > awaited_)
    fault({"cb_pop_front of ", tiles, " tiles from ", name(), ", with ", awaited_, " waited for"});
  running_kernel->core.check_sent("cb_pop_front", address_of(front_), tiles * tile_bytes());
  front_ = (front_ + tiles) % description_.tiles;
  awaited_ -= tiles;
  filled_ -= tiles;
}

uint32_t CircularBuffer::write_address() const { return address_of(producer_ == running_kernel ? back_ : 0); }

uint32_t CircularBuffer::read_address() const { return address_of(consumer_ == running_kernel ? front_ : 0); }

uint32_t CircularBuffer::awaited_tile(const char* call, uint32_t tile) const {
  const uint32_t awaited = consumer_ == running_kernel ? awaited_ : 0;
  if (tile >= awaited) fault({call, " reads tile ", tile, " of ", name(), ", with ", awaited, " waited for"});
  return address_of(front_ + tile);
}

uint32_t CircularBuffer::reserved_tile(const char* call, uint32_t tile) const {
  const uint32_t reserved = producer_ == running_kernel ? reserved_ : 0;
  if (tile >= reserved)
    fault({call, " writes tile ", tile, " of ", name(), ", with ", reserved, " reserved"});
  return address_of(back_ + tile);
}

void CircularBuffer::check_overwrite(uint32_t address, uint32_t bytes) const {
  if (filled_ == 0 || consumer_ == running_kernel) return;
  const uint32_t last = (address + bytes - 1 - address_) / tile_bytes();
  for (uint32_t tile = (address - address_) / tile_bytes(); tile <= last; tile++) {
    const uint32_t behind_front = tile >= front_ ? tile - front_ : tile + description_.tiles - front_;
    if (behind_front < filled_)
      fault({"overwrites tile ", tile, " of ", name(), ", which is pushed but not popped"});
  }
}

void CircularBuffer::check_all_awaited() const {
  if (filled_ <= awaited_) return;
  fault({producer_->name(), ": pushed ", filled_ - awaited_, " more tiles to ", name(),
         " than any kernel waited for"});
}

void CircularBuffer::poison_up_to(uint32_t end_address) {
  const uint32_t start = address_of(touched_);
  touched_ = (end_address - address_ + tile_bytes() - 1) / tile_bytes();
  poison(pointer_to(start), address_of(touched_) - start);
}

}  // namespace tenstile::emulator
