// Moves tiles between circular buffers and DST. All that passes this way keeps every bit.
//
// The kernels here are templates over generated expressions. Each is a struct with `kFirstOperand`,
// `kOperands`, `kResultTile` and `compute()`, which may overwrite all of DST.
#pragma once

#include "api/compute/common.h"
#include "api/compute/tile_move_copy.h"

#include "common/walk.h"

namespace tenstile {

// Where an anchor leaves its value for the body.
constexpr uint32_t kValueTile = 0;

// A compute kernel's first arguments. Two have a bit for each operand, and its expressions' scalars follow.
enum ComputeArgument : uint32_t { kRepeatingRows, kRepeatingColumns, kFirstScalar };

inline uint32_t scalar(uint32_t index) { return common_argument(kFirstScalar + index); }

// It takes twice as long as a load. It serves all buffers of this one's format, and outlasts our own sweeps.
[[gnu::noinline]] inline void prepare_loads(uint32_t buffer) {
  ckernel::reconfig_data_format_srca(buffer);
  ckernel::copy_init(buffer);
}

[[gnu::noinline]] inline void load_prepared(uint32_t buffer, uint32_t dst_tile, uint32_t index = 0) {
  ckernel::copy_tile(buffer, index, dst_tile);
}

inline void load_tile(uint32_t buffer, uint32_t dst_tile, uint32_t index = 0) {
  prepare_loads(buffer);
  load_prepared(buffer, dst_tile, index);
}

// Loads a buffer's first tiles, which the caller has waited for.
inline void load_tiles(uint32_t buffer, uint32_t first_dst_tile, uint32_t count) {
  prepare_loads(buffer);
  for (uint32_t index = 0; index < count; ++index) load_prepared(buffer, first_dst_tile + index, index);
}

// Waits for tiles, loads them and pops them.
inline void take_tiles(uint32_t buffer, uint32_t first_dst_tile, uint32_t count = 1) {
  ckernel::cb_wait_front(buffer, count);
  load_tiles(buffer, first_dst_tile, count);
  ckernel::cb_pop_front(buffer, count);
}

inline void acquire_dst() { ckernel::tile_regs_acquire(); }

inline void hand_dst_to_packer() {
  ckernel::tile_regs_commit();
  ckernel::tile_regs_wait();
}

// Between `hand_dst_to_packer` and `release_dst`.
[[gnu::noinline]] inline void push_tiles(uint32_t buffer, uint32_t first_dst_tile, uint32_t count = 1) {
  ckernel::cb_reserve_back(buffer, count);
  ckernel::pack_reconfig_data_format(buffer);
  for (uint32_t index = 0; index < count; ++index) ckernel::pack_tile(first_dst_tile + index, buffer);
  ckernel::cb_push_back(buffer, count);
}

inline void release_dst() { ckernel::tile_regs_release(); }

// Ends the use of DST by pushing some of its tiles.
inline void finish_into(uint32_t buffer, uint32_t first_dst_tile, uint32_t count = 1) {
  hand_dst_to_packer();
  push_tiles(buffer, first_dst_tile, count);
  release_dst();
}

// Computes an expression on the next tile of each of its operands.
template <typename Expression>
void evaluate() {
  constexpr uint32_t kEnd = Expression::kFirstOperand + Expression::kOperands;
  for (uint32_t buffer = Expression::kFirstOperand; buffer != kEnd; ++buffer)
    ckernel::cb_wait_front(buffer, 1);
  Expression::compute();
  for (uint32_t buffer = Expression::kFirstOperand; buffer != kEnd; ++buffer)
    ckernel::cb_pop_front(buffer, 1);
}

// Ends the use of DST by running a kernel's body and handing the result to the writer.
template <typename Body>
void finish_with() {
  evaluate<Body>();
  finish_into(kOutput, Body::kResultTile);
}

}  // namespace tenstile
