// The state of a core's unpackers, DST, matrix and vector units and packer, and the rules for using them.
#pragma once

#include <array>
#include <optional>

#include "api/compute/common.h"
#include "emulator/arithmetic/tile.h"
#include "emulator/circular_buffer.h"
#include "sfpi.h"

namespace tenstile::emulator {

struct ComputeOptions {
  worker::Fidelity fidelity = worker::Fidelity::HiFi4;
  bool dst32 = true;
  bool full_sync = false;
};

// How an unpacker is set up to treat bytes.
struct UnpackerFormat {
  TileFormat format = TileFormat::F32;
  bool unpacks_to_dst = false;

  UnpackerFormat() = default;
  explicit UnpackerFormat(const CircularBuffer& buffer)
      : format(buffer.format()), unpacks_to_dst(buffer.unpacks_to_dst()) {}
  bool operator==(const UnpackerFormat&) const = default;
};

// What the last init readied the unpackers and the matrix unit for.
enum class Operation { None, Copy, CopyStraightToDst, CopyHalves, Transpose, Matmul, Elementwise, Reduction };

class Dst {
 public:
  // One round of the tile_regs calls. acquire_dst has a phase of its own, for math and packing alike.
  enum class Phase { Released, Acquired, Committed, Packing, Shared };
  // What a tile that nothing has written reads as: the hardware only promises zeros to some of its units.
  enum class Fresh { Zero, Poison };

  void reset(const ComputeOptions& options);
  void step(const char* call, Phase from, Phase to);
  void expect(const char* call, Phase phase) const {
    const bool is_shared = phase_ == Phase::Shared && (phase == Phase::Acquired || phase == Phase::Packing);
    if (phase_ != phase && !is_shared) refuse(call, phase);
  }
  bool is_fresh(uint32_t index) const { return index >= capacity_ || !written_[index]; }
  // 16-bit values are kept in the upper half of an element.
  Tile& tile(const char* call, uint32_t index, Fresh fresh) {
    if (is_fresh(index)) start_tile(call, index, fresh);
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
  const char* tile_function = nullptr;  // Its init's name, without "_init".
  std::array<std::optional<uint32_t>, 3> constants{};
  bool initialized = false;
  std::optional<uint32_t> dst_row{};  // Where `dst_reg[0]` is, while a function is running on DST.
  uint32_t nesting = 0;               // Of `v_if`s.
  sfpi::Lanes enabled{};              // Only meaningful inside one.
};

struct Reduction {
  ckernel::PoolType type;
  ckernel::ReduceDim axis;

  bool operator==(const Reduction&) const = default;
};

struct ComputeUnit {
  ComputeOptions options;
  bool started = false;
  Operation operation = Operation::None;
  bool transposes_right = false;
  // The columns and rows of a matmul's block.
  std::array<uint32_t, 2> block{};
  const char* elementwise_init = "";
  bool accumulates = false;
  // From reduce_init to reduce_uninit. Meanwhile the packer writes zeros outside the reduction's results.
  std::optional<Reduction> reduction;
  UnpackerFormat source_a;
  UnpackerFormat source_b;
  TileFormat packer = TileFormat::F32;
  bool packer_accumulates = false;
  VectorUnit vector;
  Dst dst;

  void reset(const ComputeOptions& new_options);
};

// The running kernel's unit. Faults if its hardware has not been started up.
ComputeUnit& started_unit(const char* call);

}  // namespace tenstile::emulator
