// A Tensix core: its L1, and the three kernels that run on it.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "emulator/circular_buffer.h"
#include "emulator/compute_unit.h"
#include "emulator/fault.h"
#include "emulator/kernel.h"

namespace tenstile::emulator {

class Device;

// Kernels turn 32-bit L1 addresses into pointers, so each core's L1 is a window in the low part of this
// process's address space. Over the NoC only an address's offset in its window counts.
constexpr uint32_t kL1Window = 1U << 21;

// Changes whenever an access to L1 that was allowed may no longer be.
inline uint64_t access_epoch = 0;

struct Work {
  uint64_t dram_read_bytes = 0;
  uint64_t dram_written_bytes = 0;
  uint64_t l1_read_bytes = 0;  // These two are of buffers that are interleaved over L1.
  uint64_t l1_written_bytes = 0;
  uint64_t noc_bytes = 0;
  uint64_t reads = 0;
  uint64_t read_barriers = 0;
  uint64_t unpacked_bytes = 0;
  uint64_t tile_products = 0;
  uint64_t vector_instructions = 0;
  uint64_t sweeps = 0;
  uint64_t packed_tiles = 0;
};

// A mark on each byte of an L1 that some kind of transfer is still busy with.
class InFlight {
 public:
  InFlight() : marks_(kL1Window) {}
  void add(uint32_t address, uint32_t bytes);
  void remove(uint32_t address, uint32_t bytes);
  bool overlaps(uint32_t address, uint32_t bytes) const;

 private:
  Mapping marks_;
  uint32_t transfers_ = 0;
};

class Core {
 public:
  Core(Device& device, uint32_t column, uint32_t row, uint32_t window);

  // Lays out L1 for a launch.
  void reset(const worker::Program& program);
  std::string name() const { return join({"core (", column, ", ", row, ")"}); }

  CircularBuffer& buffer(uint32_t index);
  uint32_t semaphore_address(uint32_t index) const;
  uint32_t argument_address(Role role, uint32_t index) const;
  // This core's counterpart of an address in any core's L1.
  uint32_t own(uint32_t address) const { return window_ + address % kL1Window; }
  // Names the buffer or semaphore at an address, for a message.
  std::string describe(uint32_t address) const;

  // The bytes at an address. Faults if they are out of bounds, or if a transfer is busy with them.
  const std::byte* readable(const char* call, uint32_t address, uint32_t bytes);
  std::byte* writable(const char* call, uint32_t address, uint32_t bytes);
  // For bytes that are within bounds: whether they are a buffer's, and no transfer is busy with them.
  bool is_settled(uint32_t address, uint32_t bytes) const;
  void check_arrived(const char* call, uint32_t address, uint32_t bytes) const;
  void check_sent(const char* call, uint32_t address, uint32_t bytes) const;

  Device& device;
  const uint32_t column;
  const uint32_t row;
  std::vector<CircularBuffer> buffers;
  InFlight arriving;
  InFlight leaving;
  Work work;
  std::array<Kernel, 3> kernels;  // By role.
  ComputeUnit compute;

 private:
  CircularBuffer* locate(const char* call, uint32_t address, uint32_t bytes);

  uint32_t window_;
  uint32_t semaphores_ = 0;
};

}  // namespace tenstile::emulator
