#pragma once

#include "api/compute/common.h"

namespace ckernel {

void sqrt_tile_init();
void sqrt_tile(uint32_t dst_tile);

}  // namespace ckernel
