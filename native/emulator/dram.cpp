#include "emulator/dram.h"

#include <cstring>

#include "emulator/fault.h"

namespace tenstile::emulator {
namespace {

// No buffer starts at 0, so an address that was never set shows.
constexpr uint32_t kFirstAddress = 1024;

uint64_t divide_up(uint64_t value, uint64_t divisor) { return (value + divisor - 1) / divisor; }

}  // namespace

std::byte* Dram::Buffer::page(uint32_t index) {
  std::byte* start = &bytes[size_t{index} * page_bytes];
  if (!touched[index]) poison(start, page_bytes);
  touched[index] = true;
  return start;
}

void Dram::Buffer::check_bounds(uint64_t page, uint32_t offset, uint32_t length) const {
  if (page < pages && uint64_t{offset} + length <= page_bytes) return;
  fault({"page ", page, ", bytes ", offset, " to ", uint64_t{offset} + length,
         ", is out of bounds: DRAM buffer ", id, " has ", pages, " pages of ", page_bytes, " bytes"});
}

uint32_t Dram::allocate(worker::BufferId id, uint32_t page_bytes, uint32_t pages) {
  const uint64_t size = uint64_t{page_bytes} * pages;
  if (size == 0) fail("INVALID_ARGUMENT", {"Cannot allocate ", pages, " pages of ", page_bytes, " bytes"});
  const uint64_t stride = divide_up(page_bytes, chip_.dram_alignment) * chip_.dram_alignment;
  const uint64_t bank_bytes = divide_up(pages, chip_.dram_banks) * stride;
  const uint32_t address = find_room(bank_bytes, size);

  std::unique_ptr<std::byte[]> bytes;
  if (live_bytes_ + size <= host_bytes_) bytes.reset(new (std::nothrow) std::byte[size]);
  if (!bytes) {
    fail("OUT_OF_MEMORY", {"Cannot allocate ", size, " bytes of emulated DRAM: the host cannot back them. ",
                           live_bytes_, " bytes are in use, of at most ", host_bytes_});
  }
  buffers_.emplace(
      address, Buffer{id, page_bytes, pages, static_cast<uint32_t>(stride), static_cast<uint32_t>(bank_bytes),
                      std::move(bytes), std::vector<bool>(pages)});
  addresses_[id] = address;
  live_bytes_ += size;
  return address;
}

uint32_t Dram::find_room(uint64_t bank_bytes, uint64_t wanted) const {
  uint32_t start = kFirstAddress;
  // Trying the end first keeps this quick, and leaves a freed address unused for as long as it can.
  if (!buffers_.empty()) start = buffers_.rbegin()->first + buffers_.rbegin()->second.bank_bytes;
  if (bank_bytes <= chip_.bank_bytes - start) return start;
  start = kFirstAddress;
  for (const auto& [address, buffer] : buffers_) {
    if (bank_bytes <= address - start) return start;
    start = address + buffer.bank_bytes;
  }
  fail("OUT_OF_MEMORY", {"Cannot allocate ", wanted, " bytes of DRAM: ", live_bytes_, " of the chip's ",
                         uint64_t{chip_.bank_bytes} * chip_.dram_banks, " bytes are in use"});
}

void Dram::free(worker::BufferId id) {
  const auto found = addresses_.find(id);
  if (found == addresses_.end()) return;
  live_bytes_ -= buffers_.at(found->second).size();
  buffers_.erase(found->second);
  addresses_.erase(found);
}

Dram::Buffer& Dram::whole_buffer(worker::BufferId id, size_t bytes) {
  Buffer& buffer = buffers_.at(addresses_.at(id));
  if (bytes != buffer.size()) {
    fail("INVALID_ARGUMENT", {"DRAM buffer ", id, " has ", buffer.size(), " bytes, not ", bytes});
  }
  return buffer;
}

void Dram::write(worker::BufferId id, std::span<const std::byte> bytes) {
  Buffer& buffer = whole_buffer(id, bytes.size());
  std::memcpy(buffer.bytes.get(), bytes.data(), bytes.size());
  buffer.touched.assign(buffer.pages, true);
}

void Dram::read(worker::BufferId id, std::span<std::byte> into) {
  Buffer& buffer = whole_buffer(id, into.size());
  for (uint32_t page = 0; page < buffer.pages; page++) {
    std::memcpy(&into[size_t{page} * buffer.page_bytes], buffer.page(page), buffer.page_bytes);
  }
}

DramAddress Dram::page_address(uint32_t base, uint32_t page_bytes, uint32_t page, uint32_t offset) {
  const auto found = buffers_.find(base);
  if (found == buffers_.end()) fault({"no DRAM buffer starts at address ", base});
  const Buffer& buffer = found->second;
  if (page_bytes != buffer.page_bytes) {
    fault({"DRAM buffer ", buffer.id, " has pages of ", buffer.page_bytes,
           " bytes, but is addressed with pages of ", page_bytes});
  }
  buffer.check_bounds(page, offset, 0);
  return {page % chip_.dram_banks, base + page / chip_.dram_banks * buffer.stride + offset};
}

std::byte* Dram::locate(DramAddress where, uint32_t bytes) {
  auto found = buffers_.upper_bound(where.address);
  if (found == buffers_.begin()) fault({"no DRAM buffer holds address ", where.address});
  auto& [base, buffer] = *--found;
  const uint64_t page = uint64_t{(where.address - base) / buffer.stride} * chip_.dram_banks + where.bank;
  const uint32_t offset = (where.address - base) % buffer.stride;
  buffer.check_bounds(page, offset, bytes);
  return buffer.page(page) + offset;
}

}  // namespace tenstile::emulator
