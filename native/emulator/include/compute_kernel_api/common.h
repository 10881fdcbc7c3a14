// The calls that every compute kernel has. One fiber runs the unpack, math and pack threads in program order.
#pragma once

#include "kernel_common.h"

#define NAMESPACE compute_kernel
#define MAIN compute_main()
#define UNPACK(...) __VA_ARGS__
#define MATH(...) __VA_ARGS__
#define PACK(...) __VA_ARGS__

// As a compute thread sees it: addresses in units of 16 bytes.
struct LocalCBInterface {
  uint32_t fifo_page_size;
  uint32_t fifo_rd_ptr;
};

LocalCBInterface get_local_cb_interface(uint32_t buffer);

namespace ckernel {

enum VectorMode { None = 0, R = 1, C = 2, RC = 4 };
enum ThreadId { UnpackThreadId = 1, MathThreadId = 2, PackThreadId = 3 };

void cb_reserve_back(uint32_t buffer, uint32_t tiles);
void cb_push_back(uint32_t buffer, uint32_t tiles);
void cb_wait_front(uint32_t buffer, uint32_t tiles);
void cb_pop_front(uint32_t buffer, uint32_t tiles);

void tile_regs_acquire();
void tile_regs_commit();
void tile_regs_wait();
void tile_regs_release();

template <bool kOutOfOrder = false>
void pack_tile(uint32_t dst_tile, uint32_t buffer, uint32_t tile = 0);
void pack_reconfig_data_format(uint32_t buffer);
void pack_reconfig_data_format(uint32_t old_buffer, uint32_t buffer);

void reconfig_data_format(uint32_t source_a, uint32_t source_b);
void reconfig_data_format(uint32_t old_source_a, uint32_t source_a, uint32_t old_source_b, uint32_t source_b);
void reconfig_data_format_srca(uint32_t buffer);
void reconfig_data_format_srca(uint32_t old_buffer, uint32_t buffer);
void reconfig_data_format_srcb(uint32_t buffer);
void reconfig_data_format_srcb(uint32_t old_buffer, uint32_t buffer);

void mailbox_write(uint8_t to_thread, uint32_t value);
uint32_t mailbox_read(uint8_t from_thread);

}  // namespace ckernel

// Kernels see these names unqualified, as with the SDK.
#ifdef TRISC_MATH
using namespace ckernel;
#endif
