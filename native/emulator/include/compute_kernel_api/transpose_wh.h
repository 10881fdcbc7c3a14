#pragma once

#include "compute_kernel_api/common.h"

namespace ckernel {

void transpose_wh_init(uint32_t input, uint32_t output);
void transpose_wh_init_short(uint32_t buffer);
void transpose_wh_tile(uint32_t buffer, uint32_t tile, uint32_t dst_tile);

}  // namespace ckernel
