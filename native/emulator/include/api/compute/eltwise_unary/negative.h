#pragma once

#include "api/compute/common.h"

namespace ckernel {

void negative_tile_init();
void negative_tile(uint32_t dst_tile);

}  // namespace ckernel
