// What a worker process needs from a device. The emulator and TT-Metalium each implement it;
// lib/drivers/driver.ts is the same contract as TypeScript sees it, and explains the fields.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace tenstile::worker {

enum class Chip : uint32_t { Wormhole, Blackhole };
enum class TileFormat : uint32_t { F32, Bf16, I32, U32, Bfp8B };
enum class Fidelity : uint32_t { LoFi, HiFi2, HiFi3, HiFi4 };

constexpr uint32_t tile_bytes(TileFormat format) {
  if (format == TileFormat::Bfp8B) return 1088;
  return format == TileFormat::Bf16 ? 2048 : 4096;
}

struct Grid {
  uint32_t columns = 0;
  uint32_t rows = 0;
};

struct ChipInfo {
  Chip chip = Chip::Wormhole;
  Grid grid;
  std::vector<uint32_t> noc_columns;
  std::vector<uint32_t> noc_rows;
  uint64_t l1_bytes = 0;
  uint64_t dram_bytes = 0;
  std::string sdk_version;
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

struct Program {
  Grid cores;
  std::vector<CircularBuffer> circular_buffers;
  uint32_t semaphores = 0;
  std::string reader;
  std::string writer;
  std::optional<ComputeKernel> compute;
};

using BufferId = uint32_t;
using ProgramId = uint32_t;

struct KernelArguments {
  std::vector<uint32_t> common;  // Starts with the buffers' addresses.
  std::vector<uint32_t> per_core;
};

struct Launch {
  KernelArguments reader;
  KernelArguments writer;
  KernelArguments compute;
};

// A failure that leaves the worker usable. `code` is one of the codes in lib/errors.ts.
struct DriverError : std::runtime_error {
  DriverError(std::string code, const std::string& message)
      : std::runtime_error(message), code(std::move(code)) {}
  std::string code;
};

class Driver {
 public:
  virtual ~Driver() = default;
  virtual ChipInfo info() const = 0;
  // Returns the buffer's address, as kernels give it to InterleavedAddrGen.
  virtual uint32_t allocate(BufferId id, uint32_t page_bytes, uint32_t pages) = 0;
  virtual void free(BufferId id) = 0;
  virtual void write(BufferId id, std::span<const std::byte> bytes) = 0;
  virtual void read(BufferId id, std::span<std::byte> into) = 0;
  virtual void build(ProgramId id, const Program& program) = 0;
  virtual void launch(ProgramId id, const Launch& launch) = 0;
  virtual void wait() = 0;
  virtual std::map<std::string, uint64_t> counters() const { return {}; }
};

}  // namespace tenstile::worker
