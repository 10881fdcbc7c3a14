#pragma once

#include "api/compute/common.h"

namespace ckernel {

void log1p_tile_init();
void log1p_tile(uint32_t dst_tile);

}  // namespace ckernel
