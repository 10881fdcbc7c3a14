#pragma once

#include "api/compute/common.h"

namespace ckernel {

void matmul_init(uint32_t left, uint32_t right, uint32_t transpose = 0);
void matmul_tiles(uint32_t left, uint32_t right, uint32_t left_tile, uint32_t right_tile, uint32_t dst_tile);

}  // namespace ckernel
