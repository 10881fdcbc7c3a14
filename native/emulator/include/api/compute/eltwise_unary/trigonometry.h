#pragma once

#include "api/compute/common.h"

namespace ckernel {

void sin_tile_init();
void sin_tile(uint32_t dst_tile);
void cos_tile_init();
void cos_tile(uint32_t dst_tile);
void tan_tile_init();
void tan_tile(uint32_t dst_tile);
void asin_tile_init();
void asin_tile(uint32_t dst_tile);
void acos_tile_init();
void acos_tile(uint32_t dst_tile);
void atan_tile_init();
void atan_tile(uint32_t dst_tile);

}  // namespace ckernel
