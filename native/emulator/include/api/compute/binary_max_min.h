#pragma once

#include "api/compute/common.h"

namespace ckernel {

void binary_max_tile_init();
void binary_max_tile(uint32_t first_tile, uint32_t second_tile, uint32_t result_tile);
void binary_min_tile_init();
void binary_min_tile(uint32_t first_tile, uint32_t second_tile, uint32_t result_tile);

}  // namespace ckernel
