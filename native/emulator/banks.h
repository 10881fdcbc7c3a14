// Buffers whose pages are dealt out over banks, at the same address in each: DRAM's, or the cores' L1.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "emulator/chip.h"

namespace tenstile::emulator {

struct BankAddress {
  uint32_t bank;
  uint32_t address;
};

struct BankModel {
  const char* name;
  uint32_t banks;
  uint32_t first_address;
  uint32_t end_address;
  uint32_t alignment;
  bool fills_downwards;
};

class Banks {
 public:
  // `host_bytes` is how much of this machine's memory may stand in for the chip's.
  Banks(const BankModel& model, uint64_t host_bytes) : model_(model), host_bytes_(host_bytes) {}

  // What lies below the lowest buffer, in each bank.
  uint32_t room_below() const;

  uint32_t allocate(worker::BufferId id, uint32_t page_bytes, uint32_t pages);
  bool has(worker::BufferId id) const { return addresses_.contains(id); }
  void discard(worker::BufferId id);
  void free(worker::BufferId id);
  void write(worker::BufferId id, std::span<const std::byte> bytes);
  void read(worker::BufferId id, std::span<std::byte> into);

  // Begins a launch. If it names its outputs, it may write to those alone, and must write to all their pages.
  void expect_outputs(const std::vector<uint32_t>& addresses);
  void check_outputs_written() const;

  // What InterleavedAddrGen computes. Faults if that does not describe a page of a buffer.
  BankAddress page_address(uint32_t base, uint32_t page_bytes, uint32_t page, uint32_t offset);
  // How much of a read is in its first page, if it is of whole pages that follow one another in a bank. In a
  // user's kernel, whose launch names its outputs, that is likelier a wrong size.
  uint32_t first_part(BankAddress where, uint32_t bytes);
  // The bytes of a transfer. Faults unless they lie within one page.
  std::byte* locate(BankAddress where, uint32_t bytes);
  std::byte* locate_for_writing(const char* call, BankAddress where, uint32_t bytes);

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
  };

  struct Place {
    Buffer& buffer;
    uint32_t page;
    uint32_t offset;
  };

  struct Output {
    worker::BufferId id;
    std::vector<bool> written;  // By page.
  };

  Place place_of(BankAddress where, uint32_t bytes);
  void check_bounds(const Buffer& buffer, uint64_t page, uint32_t offset, uint32_t length) const;
  std::optional<uint32_t> room_upwards(uint64_t bank_bytes) const;
  std::optional<uint32_t> room_downwards(uint64_t bank_bytes) const;
  Buffer& whole_buffer(worker::BufferId id, size_t bytes);

  BankModel model_;
  uint64_t host_bytes_;
  uint64_t live_bytes_ = 0;
  std::map<uint32_t, Buffer> buffers_;  // By address.
  std::map<worker::BufferId, uint32_t> addresses_;
  std::vector<Output> outputs_;
};

}  // namespace tenstile::emulator
