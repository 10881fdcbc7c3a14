// DRAM: buffers whose pages are dealt out over the banks, at the same address in each.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "emulator/chip.h"

namespace tenstile::emulator {

struct DramAddress {
  uint32_t bank;
  uint32_t address;
};

class Dram {
 public:
  // `host_bytes` is how much of this machine's memory may stand in for the chip's.
  Dram(const ChipModel& chip, uint64_t host_bytes) : chip_(chip), host_bytes_(host_bytes) {}

  uint32_t allocate(worker::BufferId id, uint32_t page_bytes, uint32_t pages);
  void free(worker::BufferId id);
  void write(worker::BufferId id, std::span<const std::byte> bytes);
  void read(worker::BufferId id, std::span<std::byte> into);

  // What InterleavedAddrGen computes. Faults if that does not describe a page of a buffer.
  DramAddress page_address(uint32_t base, uint32_t page_bytes, uint32_t page, uint32_t offset);
  // The bytes of a transfer. Faults unless they lie within one page.
  std::byte* locate(DramAddress where, uint32_t bytes);

 private:
  struct Buffer {
    worker::BufferId id;
    uint32_t page_bytes;
    uint32_t pages;
    uint32_t stride;                     // From one page to the next in its bank.
    uint32_t bank_bytes;                 // What it takes of every bank.
    std::unique_ptr<std::byte[]> bytes;  // Page after page.
    std::vector<bool> touched;           // A page is poisoned when it is first touched.

    size_t size() const { return size_t{page_bytes} * pages; }
    std::byte* page(uint32_t index);
    void check_bounds(uint64_t page, uint32_t offset, uint32_t length) const;
  };

  uint32_t find_room(uint64_t bank_bytes, uint64_t wanted) const;
  Buffer& whole_buffer(worker::BufferId id, size_t bytes);

  const ChipModel& chip_;
  uint64_t host_bytes_;
  uint64_t live_bytes_ = 0;
  std::map<uint32_t, Buffer> buffers_;  // By address.
  std::map<worker::BufferId, uint32_t> addresses_;
};

}  // namespace tenstile::emulator
