#pragma once

#include "api/compute/common.h"

namespace ckernel {

void fill_tile_init();
void fill_tile(uint32_t dst_tile, float value);

}  // namespace ckernel
