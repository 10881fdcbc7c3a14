#pragma once

#include "compute_kernel_api/common.h"

namespace ckernel {

void power_binary_tile_init();
void power_binary_tile(uint32_t base_tile, uint32_t exponent_tile);

}  // namespace ckernel
