#pragma once

#include "api/compute/common.h"

namespace ckernel {

void copy_init(uint32_t buffer);
void copy_tile(uint32_t buffer, uint32_t tile, uint32_t dst_tile);
inline void copy_tile_init(uint32_t buffer) { copy_init(buffer); }
inline void copy_tile_to_dst_init_short(uint32_t buffer) { copy_init(buffer); }

}  // namespace ckernel
