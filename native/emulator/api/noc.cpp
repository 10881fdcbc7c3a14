// Transfers over the NoC, their barriers, and semaphores.
#include <algorithm>
#include <bit>
#include <cstring>

#include "api/dataflow/dataflow_api.h"
#include "emulator/device.h"

using namespace tenstile::emulator;

namespace {

// What the 64 bits hold. As on a card, the address is the lower half, so kernels can add offsets to it.
struct NocAddress {
  enum class Kind : uint8_t { None, Dram, L1Bank, Core, Rectangle };
  uint32_t address;
  uint32_t x : 6;  // For a buffer, these two hold the bank.
  uint32_t y : 6;
  uint32_t end_x : 6;
  uint32_t end_y : 6;
  Kind kind;
};
using Kind = NocAddress::Kind;

constexpr uint32_t kMostCoordinate = 63;

uint64_t encode(Kind kind, uint32_t address, uint32_t x, uint32_t y = 0, uint32_t end_x = 0,
                uint32_t end_y = 0) {
  const uint32_t largest = std::max({x, y, end_x, end_y});
  if (largest > kMostCoordinate) fault({largest, " is no NoC coordinate"});
  return std::bit_cast<uint64_t>(NocAddress{address, x, y, end_x, end_y, kind});
}

uint64_t encode(Kind kind, BankAddress where) {
  return encode(kind, where.address, where.bank % (kMostCoordinate + 1), where.bank / (kMostCoordinate + 1));
}

BankAddress in_bank(NocAddress where) { return {where.y * (kMostCoordinate + 1) + where.x, where.address}; }

Core& own_core() { return running_kernel->core; }
uint32_t noc_x(const Core& core) { return core.device.chip.noc_columns.at(core.column); }
uint32_t noc_y(const Core& core) { return core.device.chip.first_noc_row + core.row; }

Core& core_at(const char* call, uint32_t x, uint32_t y) {
  for (Core* core : own_core().device.launched()) {
    if (noc_x(*core) == x && noc_y(*core) == y) return *core;
  }
  fault({call, " is out of bounds: the program has no core at NoC coordinates (", x, ", ", y, ")"});
}

Core& addressed_core(const char* call, NocAddress where) {
  if (where.kind != Kind::Core)
    fault({call, " is given an address that get_noc_addr did not make for a core"});
  return core_at(call, where.x, where.y);
}

// Any length may move, but only between addresses that are equally far past a boundary.
void check_transfer(const char* call, uint32_t local, NocAddress far, uint32_t bytes, uint32_t alignment) {
  if (bytes == 0) fault({call, " of 0 bytes at ", own_core().describe(local)});
  if (local % alignment == far.address % alignment) return;
  fault({call, " is misaligned: ", own_core().describe(local), " is ", local % alignment,
         " past a multiple of ", alignment, ", and the other end ", far.address % alignment});
}

void check_packet(const char* call, uint32_t bytes) {
  const uint32_t most = own_core().device.chip.chip == Chip::Wormhole ? 8192 : 16384;
  if (bytes > most) fault({call, " is given ", bytes, " bytes, and a packet holds ", most});
}

const std::byte* begin_write(const char* call, uint32_t from, NocAddress to, uint32_t bytes) {
  Core& core = own_core();
  const std::byte* source = core.readable(call, from, bytes);
  check_transfer(call, from, to, bytes, kL1Alignment);
  running_kernel->writes.push_back({from, bytes});
  running_kernel->unacknowledged_write = from;
  core.leaving.add(from, bytes);
  core.work.noc_bytes += bytes;
  return source;
}

void deliver(const char* call, const std::byte* source, Core& target, uint32_t address, uint32_t bytes) {
  // A multicast that loops back may land on its own source.
  if (source == pointer_to(target.own(address))) return;
  try {
    std::memmove(target.writable(call, target.own(address), bytes), source, bytes);
  } catch (const tenstile::worker::DriverError& error) {
    fault({"on ", target.name(), ": ", error.what()});
  }
}

void write(const char* call, uint32_t from, uint64_t noc_address, uint32_t bytes) {
  const auto to = std::bit_cast<NocAddress>(noc_address);
  const std::byte* source = begin_write(call, from, to, bytes);
  Core& core = own_core();
  if (to.kind == Kind::Dram) {
    std::memcpy(core.device.dram.locate_for_writing(call, in_bank(to), bytes), source, bytes);
    core.work.dram_written_bytes += bytes;
  } else if (to.kind == Kind::L1Bank) {
    std::memcpy(core.device.l1.locate_for_writing(call, in_bank(to), bytes), source, bytes);
    core.work.l1_written_bytes += bytes;
  } else {
    deliver(call, source, addressed_core(call, to), to.address, bytes);
  }
}

enum class Sender { Excluded, Included };

void multicast(const char* call, uint32_t from, uint64_t noc_address, uint32_t bytes, uint32_t destinations,
               Sender sender) {
  const auto to = std::bit_cast<NocAddress>(noc_address);
  if (to.kind != Kind::Rectangle)
    fault({call, " is given an address that get_noc_multicast_addr did not make"});
  const Core* first = &core_at(call, to.x, to.y);
  const Core* last = &core_at(call, to.end_x, to.end_y);
  // The writer's NoC flows the other way.
  if (running_kernel->role == Role::Writer) std::swap(first, last);
  if (first->column > last->column || first->row > last->row) {
    fault({call,
           " has its corners swapped: a reader starts at the lowest coordinates, a writer at the highest"});
  }
  const std::byte* source = begin_write(call, from, to, bytes);
  uint32_t reached = 0;
  for (Core* core : own_core().device.launched()) {
    if (core->column < first->column || core->column > last->column) continue;
    if (core->row < first->row || core->row > last->row) continue;
    if (core == &own_core() && sender == Sender::Excluded) continue;
    deliver(call, source, *core, to.address, bytes);
    reached++;
  }
  if (reached == destinations && reached > 0) return;
  fault({call, " from ", own_core().describe(from), " reaches ", reached,
         " cores, but its barrier would wait for ", destinations});
}

uint32_t semaphore_at(const char* call, const volatile uint32_t* semaphore) {
  const auto address = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(semaphore));
  own_core().readable(call, address, sizeof(uint32_t));
  return address;
}

}  // namespace

uint64_t get_noc_addr(uint32_t address) {
  return get_noc_addr(noc_x(own_core()), noc_y(own_core()), address);
}

uint64_t get_noc_addr(uint32_t noc_x, uint32_t noc_y, uint32_t address) {
  return encode(Kind::Core, address, noc_x, noc_y);
}

uint64_t get_noc_multicast_addr(uint32_t start_x, uint32_t start_y, uint32_t end_x, uint32_t end_y,
                                uint32_t address) {
  return encode(Kind::Rectangle, address, start_x, start_y, end_x, end_y);
}

uint64_t get_dram_noc_addr(uint32_t page, uint32_t page_size, uint32_t bank_base_address, uint32_t offset) {
  return encode(Kind::Dram, own_core().device.dram.page_address(bank_base_address, page_size, page, offset));
}

uint64_t get_l1_noc_addr(uint32_t page, uint32_t page_size, uint32_t bank_base_address, uint32_t offset) {
  return encode(Kind::L1Bank, own_core().device.l1.page_address(bank_base_address, page_size, page, offset));
}

void noc_async_read(uint64_t noc_address, uint32_t to, uint32_t bytes) {
  const auto from = std::bit_cast<NocAddress>(noc_address);
  Core& core = own_core();
  const std::byte* source = nullptr;
  if (from.kind == Kind::Dram) {
    check_transfer(__func__, to, from, bytes, core.device.chip.dram_alignment);
    const uint32_t part = core.device.dram.first_part(in_bank(from), bytes);
    source = core.device.dram.locate(in_bank(from), part);
    if (part < bytes) noc_async_read(noc_address + part, to + part, bytes - part);
    bytes = part;
    core.work.dram_read_bytes += bytes;
  } else if (from.kind == Kind::L1Bank) {
    check_transfer(__func__, to, from, bytes, kL1Alignment);
    source = core.device.l1.locate(in_bank(from), bytes);
    core.work.l1_read_bytes += bytes;
  } else {
    check_transfer(__func__, to, from, bytes, kL1Alignment);
    Core& owner = addressed_core(__func__, from);
    source = owner.readable(__func__, owner.own(from.address), bytes);
  }
  core.writable(__func__, to, bytes);
  running_kernel->reads.push_back({to, bytes, source});
  core.arriving.add(to, bytes);
  core.work.reads++;
  core.work.noc_bytes += bytes;
}

void noc_async_write(uint32_t from, uint64_t to, uint32_t bytes) { write(__func__, from, to, bytes); }

void noc_async_read_one_packet(uint64_t from, uint32_t to, uint32_t bytes) {
  check_packet(__func__, bytes);
  noc_async_read(from, to, bytes);
}

void noc_async_write_one_packet(uint32_t from, uint64_t to, uint32_t bytes) {
  check_packet(__func__, bytes);
  write(__func__, from, to, bytes);
}

void noc_async_write_multicast(uint32_t from, uint64_t to, uint32_t bytes, uint32_t destinations) {
  multicast(__func__, from, to, bytes, destinations, Sender::Excluded);
}

void noc_async_write_multicast_loopback_src(uint32_t from, uint64_t to, uint32_t bytes,
                                            uint32_t destinations) {
  multicast(__func__, from, to, bytes, destinations, Sender::Included);
}

void noc_async_read_barrier() {
  if (!running_kernel->reads.empty()) own_core().work.read_barriers++;
  for (const Transfer& read : running_kernel->reads)
    std::memmove(pointer_to(read.address), read.source, read.bytes);
  running_kernel->forget_reads();
}

void noc_async_writes_flushed() { running_kernel->forget_writes(); }

void noc_async_write_barrier() {
  noc_async_writes_flushed();
  running_kernel->unacknowledged_write = 0;
}

void noc_async_atomic_barrier() { running_kernel->unacknowledged_atomic = false; }

void noc_async_full_barrier() {
  noc_async_read_barrier();
  noc_async_write_barrier();
  noc_async_atomic_barrier();
}

uint32_t get_semaphore(uint32_t index) { return own_core().semaphore_address(index); }

void noc_semaphore_set(volatile uint32_t* semaphore, uint32_t value) {
  const uint32_t address = semaphore_at(__func__, semaphore);
  if (*semaphore != value) own_core().check_sent(__func__, address, sizeof value);
  *semaphore = value;
}

void noc_semaphore_wait(volatile uint32_t* semaphore, uint32_t value) {
  running_kernel->wait_for(
      {.kind = Wait::Kind::SemaphoreEqual, .amount = value, .semaphore = semaphore_at(__func__, semaphore)});
}

void noc_semaphore_wait_min(volatile uint32_t* semaphore, uint32_t value) {
  running_kernel->wait_for({.kind = Wait::Kind::SemaphoreAtLeast,
                            .amount = value,
                            .semaphore = semaphore_at(__func__, semaphore)});
}

void noc_semaphore_inc(uint64_t semaphore, uint32_t increment) {
  const auto where = std::bit_cast<NocAddress>(semaphore);
  Core& owner = addressed_core(__func__, where);
  const uint32_t address = owner.own(where.address);
  if (address % sizeof increment != 0) fault({__func__, " is misaligned, at ", owner.describe(address)});
  *reinterpret_cast<uint32_t*>(owner.writable(__func__, address, sizeof increment)) += increment;
  running_kernel->unacknowledged_atomic = true;
}

void noc_semaphore_set_remote(uint32_t from, uint64_t to) { write(__func__, from, to, sizeof(uint32_t)); }

void noc_semaphore_set_multicast(uint32_t from, uint64_t to, uint32_t destinations) {
  multicast(__func__, from, to, sizeof(uint32_t), destinations, Sender::Excluded);
}

void noc_semaphore_set_multicast_loopback_src(uint32_t from, uint64_t to, uint32_t destinations) {
  multicast(__func__, from, to, sizeof(uint32_t), destinations, Sender::Included);
}
