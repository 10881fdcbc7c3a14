#pragma once

#include "api/compute/common.h"

namespace ckernel {

void recip_tile_init();
void recip_tile(uint32_t dst_tile);

}  // namespace ckernel
