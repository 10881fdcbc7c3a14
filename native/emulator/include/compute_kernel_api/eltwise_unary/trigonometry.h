#pragma once

#include "compute_kernel_api/common.h"

namespace ckernel {

void sin_tile_init();
void sin_tile(uint32_t dst_tile);
void cos_tile_init();
void cos_tile(uint32_t dst_tile);
void tan_tile_init();
void tan_tile(uint32_t dst_tile);

}  // namespace ckernel
