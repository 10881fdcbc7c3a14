#pragma once

#include "api/compute/common.h"

namespace ckernel {

void eqz_tile_init();
void eqz_tile(uint32_t dst_tile);
void nez_tile_init();
void nez_tile(uint32_t dst_tile);
void ltz_tile_init();
void ltz_tile(uint32_t dst_tile);
void lez_tile_init();
void lez_tile(uint32_t dst_tile);
void gtz_tile_init();
void gtz_tile(uint32_t dst_tile);
void gez_tile_init();
void gez_tile(uint32_t dst_tile);

}  // namespace ckernel
