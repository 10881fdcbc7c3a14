// Elementwise arithmetic on the matrix unit.
#pragma once

#include "api/compute/common.h"

namespace ckernel {

// A product is always added to what DST holds. A sum or a difference is if its init says so.
void add_init(uint32_t first, uint32_t second, bool accumulates = false);
void add_tiles(uint32_t first, uint32_t second, uint32_t first_tile, uint32_t second_tile, uint32_t dst_tile);
void sub_init(uint32_t first, uint32_t second, bool accumulates = false);
void sub_tiles(uint32_t first, uint32_t second, uint32_t first_tile, uint32_t second_tile, uint32_t dst_tile);
void mul_init(uint32_t first, uint32_t second, bool accumulates = true);
void mul_tiles(uint32_t first, uint32_t second, uint32_t first_tile, uint32_t second_tile, uint32_t dst_tile);

}  // namespace ckernel
