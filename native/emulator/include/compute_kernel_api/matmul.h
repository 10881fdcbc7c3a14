#pragma once

#include "compute_kernel_api/common.h"

namespace ckernel {

void mm_init(uint32_t left, uint32_t right, uint32_t output, uint32_t transpose = 0);
void mm_init_short(uint32_t left, uint32_t right, uint32_t transpose = 0);
void mm_init_short_with_dt(uint32_t left, uint32_t right, uint32_t old_source_a, uint32_t transpose = 0);
void matmul_tiles(uint32_t left, uint32_t right, uint32_t left_tile, uint32_t right_tile, uint32_t dst_tile,
                  uint32_t transpose);

}  // namespace ckernel
