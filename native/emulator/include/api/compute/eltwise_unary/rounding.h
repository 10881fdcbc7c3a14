#pragma once

#include "api/compute/common.h"

namespace ckernel {

void rounding_op_tile_init();
void floor_tile(uint32_t dst_tile);
void ceil_tile(uint32_t dst_tile);
void trunc_tile(uint32_t dst_tile);

}  // namespace ckernel
