// The calls that every compute kernel has. One fiber runs the unpack, math and pack threads in program order.
#pragma once

#include "kernel_common.h"

#define UNPACK(...) __VA_ARGS__
#define MATH(...) __VA_ARGS__
#define PACK(...) __VA_ARGS__

// Only an argument for the SDK's templates here: the emulator learns the width of DST at launch.
constexpr bool DST_ACCUM_MODE = true;

namespace ckernel {

enum class VectorMode { None = 0, R = 1, C = 2, RC = 4 };
// A matmul takes its left operand through SrcB, which is the reverse order.
enum class SrcOrder { Regular, Reverse };
enum class EltwiseBinaryType { ELWADD, ELWSUB, ELWMUL };
enum class BroadcastType { NONE, COL, ROW, SCALAR };
enum class PoolType { SUM, AVG, MAX };
enum class ReduceDim { REDUCE_ROW, REDUCE_COL, REDUCE_SCALAR };

template <SrcOrder kOrder = SrcOrder::Regular>
void compute_kernel_hw_startup(uint32_t first_input, uint32_t second_input, uint32_t output);
void compute_kernel_hw_startup(uint32_t input, uint32_t output);

void cb_reserve_back(uint32_t buffer, uint32_t tiles);
void cb_push_back(uint32_t buffer, uint32_t tiles);
void cb_wait_front(uint32_t buffer, uint32_t tiles);
void cb_pop_front(uint32_t buffer, uint32_t tiles);

void tile_regs_acquire();
void tile_regs_commit();
void tile_regs_wait();
void tile_regs_release();
// An older pair, between which both math and packing may come.
void acquire_dst();
void release_dst();

template <bool kOutOfOrder = false>
void pack_tile(uint32_t dst_tile, uint32_t buffer, uint32_t tile = 0);
inline void pack_block(uint32_t dst_tile, uint32_t buffer, uint32_t tiles) {
  for (uint32_t tile = 0; tile < tiles; tile++) pack_tile(dst_tile + tile, buffer);
}
void pack_reconfig_data_format(uint32_t buffer);
void pack_reconfig_data_format(uint32_t old_buffer, uint32_t buffer);
// While this is on, the packer adds a tile to what is in L1.
void pack_reconfig_l1_acc(uint32_t enabled);

template <SrcOrder kOrder = SrcOrder::Regular>
void reconfig_data_format(uint32_t first_input, uint32_t second_input);
void reconfig_data_format_srca(uint32_t buffer);
void reconfig_data_format_srca(uint32_t old_buffer, uint32_t buffer);
void reconfig_data_format_srcb(uint32_t buffer);
void reconfig_data_format_srcb(uint32_t old_buffer, uint32_t buffer);

uint32_t read_tile_value(uint32_t buffer, uint32_t tile, uint32_t word);

}  // namespace ckernel

// Kernels see these names unqualified, as with the SDK.
#ifdef TRISC_MATH
using namespace ckernel;
#endif
