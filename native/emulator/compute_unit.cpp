#include "emulator/compute_unit.h"

#include "emulator/core.h"

namespace tenstile::emulator {

void Dst::reset(const ComputeOptions& options) {
  phase_ = Phase::Released;
  capacity_ = kMostTiles / (options.dst32 ? 2 : 1) / (options.full_sync ? 1 : 2);
}

void Dst::step(const char* call, Phase from, Phase to) {
  if (phase_ != from) refuse(call, from);
  phase_ = to;
  if (from == Phase::Released) written_.fill(false);
}

void Dst::refuse(const char* call, Phase wanted) const {
  static constexpr std::array kSpans{
      "outside tile_regs_acquire and tile_regs_release", "between tile_regs_acquire and tile_regs_commit",
      "between tile_regs_commit and tile_regs_wait", "between tile_regs_wait and tile_regs_release",
      "between acquire_dst and release_dst"};
  fault({"DST is used out of turn: ", call, " belongs ", kSpans.at(static_cast<size_t>(wanted)),
         ", but comes ", kSpans.at(static_cast<size_t>(phase_))});
}

void Dst::start_tile(const char* call, uint32_t index, Fresh fresh) {
  if (index >= capacity_) fault({call, " uses DST tile ", index, ", but DST holds ", capacity_, " tiles"});
  written_[index] = true;
  if (fresh == Fresh::Zero) {
    tiles_[index].fill(0);
  } else {
    poison(tiles_[index].data(), sizeof(Tile));
  }
}

void ComputeUnit::reset(const ComputeOptions& new_options) {
  options = new_options;
  started = false;
  operation = Operation::None;
  reduction.reset();
  packer_accumulates = false;
  vector = {};
  dst.reset(options);
}

ComputeUnit& started_unit(const char* call) {
  ComputeUnit& unit = running_kernel->core.compute;
  if (!unit.started) fault({call, " comes before the hardware start-up, compute_kernel_hw_startup"});
  return unit;
}

}  // namespace tenstile::emulator
