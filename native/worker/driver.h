// What a worker process needs from a device. The emulator and TT-Metalium each implement it;
// lib/backends/tenstorrent/driver/driver.ts is the same contract as TypeScript sees it, and explains the
// fields.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace tenstile::worker {

enum class Chip : uint32_t { Wormhole, Blackhole };
enum class TileFormat : uint32_t { F32, Bf16, I32, U32, U16, Bfp8B, Bfp4B };
enum class Memory : uint32_t { Dram, L1 };
enum class Fidelity : uint32_t { LoFi, HiFi2, HiFi3, HiFi4 };

constexpr uint32_t tile_bytes(TileFormat format) {
  if (format == TileFormat::Bfp8B) return 1088;
  if (format == TileFormat::Bfp4B) return 576;
  return format == TileFormat::Bf16 || format == TileFormat::U16 ? 2048 : 4096;
}

struct Grid {
  uint32_t columns = 0;
  uint32_t rows = 0;
};

struct CorePlace {
  uint32_t column = 0;
  uint32_t row = 0;
};

struct ChipInfo {
  Chip chip = Chip::Wormhole;
  Grid grid;
  std::vector<uint32_t> noc_columns;
  std::vector<uint32_t> noc_rows;
  uint64_t l1_bytes = 0;
  uint64_t dram_bytes = 0;
  std::string sdk_version;
  uint32_t l1_banks = 0;
  std::vector<CorePlace> cores_near_dram;  // One for each bank.
};

struct CircularBuffer {
  uint32_t index = 0;
  TileFormat format = TileFormat::F32;
  uint32_t tiles = 0;
  bool unpack_to_dst = false;
};

struct ComputeKernel {
  std::string source;
  Fidelity fidelity = Fidelity::HiFi4;
  bool dst32 = true;
  bool full_sync = false;
};

struct CompileArguments {
  std::vector<uint32_t> reader;
  std::vector<uint32_t> writer;
  std::vector<uint32_t> compute;
};

struct Program {
  Grid cores;
  std::vector<CircularBuffer> circular_buffers;
  uint32_t semaphores = 0;
  std::string reader;
  std::string writer;
  std::optional<ComputeKernel> compute;
  CompileArguments compile_arguments;

  uint64_t circular_buffer_bytes() const {
    uint64_t bytes = 0;
    for (const auto& buffer : circular_buffers) bytes += uint64_t{buffer.tiles} * tile_bytes(buffer.format);
    return bytes;
  }
};

using BufferId = uint32_t;
using ProgramId = uint32_t;

struct BufferLayout {
  uint32_t page_bytes = 0;
  uint32_t pages = 0;
  Memory memory = Memory::Dram;

  uint64_t bytes() const { return uint64_t{page_bytes} * pages; }
};

struct KernelArguments {
  std::vector<uint32_t> common;  // Starts with the buffers' addresses.
  std::vector<uint32_t> per_core;
};

struct Launch {
  ProgramId program = 0;
  KernelArguments reader;
  KernelArguments writer;
  KernelArguments compute;
  std::string name;
  std::vector<uint32_t> outputs;  // Addresses in DRAM.
};

// A failure that leaves the worker usable. `code` is one of the codes in lib/support/errors.ts.
struct DriverError : std::runtime_error {
  DriverError(std::string code, const std::string& message)
      : std::runtime_error(message), code(std::move(code)) {}
  std::string code;
};

// `room` is the L1 of a core that lies below the lowest buffer.
inline void check_clear_of_buffers(uint64_t circular_buffer_bytes, uint64_t room) {
  if (circular_buffer_bytes <= room) return;
  throw DriverError("KERNEL_FAULT", "Circular buffers of " + std::to_string(circular_buffer_bytes) +
                                        " bytes clash with buffers in L1, which leave " +
                                        std::to_string(room));
}

// Launches that a device has recorded, addresses and all. It must not outlive its driver.
class Trace {
 public:
  virtual ~Trace() = default;
  virtual void replay() = 0;
};

class Driver {
 public:
  virtual ~Driver() = default;
  virtual ChipInfo info() const = 0;
  // Returns the buffer's address, as kernels give it to InterleavedAddrGen.
  virtual uint32_t allocate(BufferId id, const BufferLayout& layout) = 0;
  virtual void free(BufferId id) = 0;
  // Nothing will read what the buffer holds now.
  virtual void discard(BufferId /*id*/) {}
  virtual void write(BufferId id, std::span<const std::byte> bytes) = 0;
  virtual void read(BufferId id, std::span<std::byte> into) = 0;
  virtual void build(ProgramId id, const Program& program) = 0;
  virtual void launch(const Launch& launch) = 0;
  // Runs nothing. Each of the programs has been launched before. Gives null if the device can keep no trace.
  virtual std::unique_ptr<Trace> record(const std::vector<Launch>& /*launches*/) { return nullptr; }
  virtual void wait() = 0;
  virtual std::map<std::string, uint64_t> counters() const { return {}; }
};

}  // namespace tenstile::worker
