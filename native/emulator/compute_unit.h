// The state of a core's unpackers, DST, matrix and vector units and packer, and the rules for using them.
#pragma once

#include <array>
#include <optional>

#include "emulator/arithmetic/tile.h"
#include "emulator/circular_buffer.h"
#include "sfpi.h"

namespace tenstile::emulator {

struct ComputeOptions {
  worker::Fidelity fidelity = worker::Fidelity::HiFi4;
  bool dst32 = true;
  bool full_sync = false;
};

// How an unpacker or the packer is set up to treat bytes.
struct DataFormat {
  TileFormat format = TileFormat::F32;
  bool unpacks_to_dst = false;

  DataFormat() = default;
  explicit DataFormat(const CircularBuffer& buffer)
      : format(buffer.format()), unpacks_to_dst(buffer.unpacks_to_dst()) {}
  bool operator==(const DataFormat&) const = default;
};

// What the last init readied the unpackers and the matrix unit for.
enum class Operation { None, Copy, CopyStraightToDst, Transpose, Matmul };

class Dst {
 public:
  // One round of the tile_regs calls.
  enum class Phase { Released, Acquired, Committed, Packing };
  // What a tile that nothing has written reads as: the hardware only promises zeros to some of its units.
  enum class Fresh { Zero, Poison };

  void reset(const ComputeOptions& options);
  void step(const char* call, Phase from, Phase to);
  void expect(const char* call, Phase phase) const {
    if (phase_ != phase) refuse(call, phase);
  }
  // 16-bit values are kept in the upper half of an element.
  Tile& tile(const char* call, uint32_t index, Fresh fresh) {
    if (index >= capacity_ || !written_[index]) start_tile(call, index, fresh);
    return tiles_[index];
  }

 private:
  static constexpr uint32_t kMostTiles = 16;

  [[noreturn]] void refuse(const char* call, Phase wanted) const;
  void start_tile(const char* call, uint32_t index, Fresh fresh);

  Phase phase_ = Phase::Released;
  uint32_t capacity_ = 0;
  std::array<bool, kMostTiles> written_{};
  std::array<Tile, kMostTiles> tiles_;
};

struct VectorUnit {
  // The programmable constants are shared: a tile function's init and a kernel's own code undo each other.
  const char* tile_function = nullptr;
  std::array<std::optional<uint32_t>, 3> constants{};
  bool initialized = false;
  std::optional<uint32_t> dst_row{};  // Where `dst_reg[0]` is, while a function is running on DST.
  uint32_t nesting = 0;               // Of `v_if`s.
  sfpi::Lanes enabled{};              // Only meaningful inside one.
};

struct ComputeUnit {
  ComputeOptions options;
  bool started = false;
  Operation operation = Operation::None;
  bool transposes_right = false;
  DataFormat source_a;
  DataFormat source_b;
  TileFormat packer = TileFormat::F32;
  VectorUnit vector;
  Dst dst;

  void reset(const ComputeOptions& new_options);
};

// The running kernel's unit. Faults if its hardware has not been started up.
ComputeUnit& started_unit(const char* call);

}  // namespace tenstile::emulator
