#pragma once

#include "api/compute/common.h"

namespace ckernel {

void relu_tile_init();
void relu_tile(uint32_t dst_tile);
// `bits` is those of an f32.
void leaky_relu_tile_init();
void leaky_relu_tile(uint32_t dst_tile, uint32_t bits);

}  // namespace ckernel
