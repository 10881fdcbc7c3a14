#pragma once

#include "api/compute/common.h"

namespace ckernel {

void rsqrt_tile_init();
void rsqrt_tile(uint32_t dst_tile);

}  // namespace ckernel
