// Moves tiles between circular buffers and DST. All that passes this way is 32 bits wide, and keeps every
// bit.
//
// The kernels here are templates over generated expressions. Each is a struct with `kFirstOperand`,
// `kOperands`, `kResultTile` and `compute()`, which may overwrite all of DST.
#pragma once

#include "api/compute/common.h"
#include "api/compute/tile_move_copy.h"

#include "common/walk.h"

namespace tenstile {

// Where a head leaves its value for the body.
constexpr uint32_t kValueTile = 0;

// The bits of an expression's scalar. These are a compute kernel's first arguments.
inline uint32_t scalar(uint32_t index) { return common_argument(index); }

[[gnu::noinline]] inline void load_tile(uint32_t buffer, uint32_t dst_tile, uint32_t index = 0) {
  ckernel::reconfig_data_format_srca(buffer);
  ckernel::copy_init(buffer);
  ckernel::copy_tile(buffer, index, dst_tile);
}

// Loads a buffer's first tiles, which the caller has waited for.
inline void load_tiles(uint32_t buffer, uint32_t first_dst_tile, uint32_t count) {
  for (uint32_t index = 0; index < count; ++index) load_tile(buffer, first_dst_tile + index, index);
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
