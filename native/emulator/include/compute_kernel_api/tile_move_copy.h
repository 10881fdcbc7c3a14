#pragma once

#include "compute_kernel_api/common.h"

namespace ckernel {

void copy_tile_init(uint32_t buffer);
void copy_tile_to_dst_init_short(uint32_t buffer);
void copy_tile_to_dst_init_short_with_dt(uint32_t old_buffer, uint32_t buffer);
void copy_tile(uint32_t buffer, uint32_t tile, uint32_t dst_tile);

}  // namespace ckernel
