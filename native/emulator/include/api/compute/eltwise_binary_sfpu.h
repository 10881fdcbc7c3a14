#pragma once

#include "api/compute/common.h"

namespace ckernel {

void power_binary_tile_init();
void power_binary_tile(uint32_t base_tile, uint32_t exponent_tile, uint32_t result_tile);

}  // namespace ckernel
