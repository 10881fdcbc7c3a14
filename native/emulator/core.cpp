#include "emulator/core.h"

#include <cstring>

namespace tenstile::emulator {
namespace {

// Offsets in a core's window.
constexpr uint32_t kSemaphores = 0x1000;
constexpr uint32_t kArguments = 0x2000;
constexpr uint32_t kArgumentsEnd = kArguments + 3 * kMostArguments * sizeof(uint32_t);
constexpr uint32_t kBuffers = 0x10000;
// Unlike on a card buffers do not adjoin, so that running off the end of one does not land in the next.
constexpr uint32_t kGap = 0x2000;

bool within(uint32_t address, uint32_t bytes, uint32_t begin, uint32_t end) {
  return address >= begin && uint64_t{address} + bytes <= end;
}

}  // namespace

void InFlight::add(uint32_t address, uint32_t bytes) {
  std::memset(marks_.data() + address % kL1Window, 1, bytes);
  transfers_++;
  access_epoch++;
}

void InFlight::remove(uint32_t address, uint32_t bytes) {
  std::memset(marks_.data() + address % kL1Window, 0, bytes);
  transfers_--;
}

bool InFlight::overlaps(uint32_t address, uint32_t bytes) const {
  return transfers_ > 0 && std::memchr(marks_.data() + address % kL1Window, 1, bytes);
}

Core::Core(Device& device, uint32_t column, uint32_t row, uint32_t window)
    : device(device),
      column(column),
      row(row),
      kernels{Kernel(*this, Role::Reader), Kernel(*this, Role::Compute), Kernel(*this, Role::Writer)},
      window_(window) {}

void Core::reset(const worker::Program& program) {
  work = {};
  for (Kernel& kernel : kernels) kernel.library = nullptr;
  semaphores_ = program.semaphores;
  std::memset(pointer_to(window_ + kSemaphores), 0, size_t{semaphores_} * kL1Alignment);
  buffers.clear();
  uint32_t address = window_ + kBuffers;
  for (const auto& description : program.circular_buffers) {
    address = buffers.emplace_back(description, address).end() + kGap;
  }
  if (const auto& kernel = program.compute)
    compute.reset({kernel->fidelity, kernel->dst32, kernel->full_sync});
}

CircularBuffer& Core::buffer(uint32_t index) {
  for (CircularBuffer& buffer : buffers) {
    if (buffer.index() == index) return buffer;
  }
  fault({"the program has no circular buffer ", index});
}

uint32_t Core::semaphore_address(uint32_t index) const {
  if (index >= semaphores_) fault({"the program has no semaphore ", index, ": it has ", semaphores_});
  return window_ + kSemaphores + index * kL1Alignment;
}

uint32_t Core::argument_address(Role role, uint32_t index) const {
  return window_ + kArguments + (static_cast<uint32_t>(role) * kMostArguments + index) * sizeof(uint32_t);
}

std::string Core::describe(uint32_t address) const {
  if (own(address) != address) return join({"address ", address, ", which is not in the L1 of ", name()});
  const uint32_t offset = address - window_;
  if (within(offset, 1, kSemaphores, kSemaphores + semaphores_ * kL1Alignment)) {
    return join({"semaphore ", (offset - kSemaphores) / kL1Alignment});
  }
  for (const CircularBuffer& buffer : buffers) {
    if (!within(address, 1, buffer.begin() - kGap / 2, buffer.end() + kGap / 2)) continue;
    return join({"offset ", int64_t{address} - buffer.begin(), " of ", buffer.name(), " (",
                 buffer.end() - buffer.begin(), " bytes)"});
  }
  return join({"L1 address ", offset, ", which is in no buffer"});
}

CircularBuffer* Core::locate(const char* call, uint32_t address, uint32_t bytes) {
  for (CircularBuffer& buffer : buffers) {
    if (!within(address, bytes, buffer.begin(), buffer.end())) continue;
    buffer.touch(address + bytes);
    return &buffer;
  }
  const uint32_t offset = address - window_;
  if (within(offset, bytes, kArguments, kArgumentsEnd)) return nullptr;
  if (within(offset, bytes, kSemaphores, kSemaphores + semaphores_ * kL1Alignment)) return nullptr;
  fault({call, " is out of bounds: ", bytes, " bytes at ", describe(address)});
}

const std::byte* Core::readable(const char* call, uint32_t address, uint32_t bytes) {
  locate(call, address, bytes);
  check_arrived(call, address, bytes);
  return pointer_to(address);
}

std::byte* Core::writable(const char* call, uint32_t address, uint32_t bytes) {
  if (const CircularBuffer* buffer = locate(call, address, bytes)) buffer->check_overwrite(address, bytes);
  check_sent(call, address, bytes);
  return pointer_to(address);
}

bool Core::is_settled(uint32_t address, uint32_t bytes) const {
  return address >= window_ + kBuffers && !arriving.overlaps(address, bytes) &&
         !leaving.overlaps(address, bytes);
}

void Core::check_arrived(const char* call, uint32_t address, uint32_t bytes) const {
  if (!arriving.overlaps(address, bytes)) return;
  fault({call, " comes before the noc_async_read_barrier for the data at ", describe(address)});
}

void Core::check_sent(const char* call, uint32_t address, uint32_t bytes) const {
  if (!leaving.overlaps(address, bytes)) return;
  fault({call, " comes before the noc_async_write_barrier, or noc_async_writes_flushed, for the data at ",
         describe(address)});
}

}  // namespace tenstile::emulator
