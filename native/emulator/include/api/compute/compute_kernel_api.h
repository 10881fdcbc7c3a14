#pragma once

#include "api/compute/common.h"

namespace ckernel {

void exp2_tile_init();
void exp2_tile(uint32_t dst_tile);
void expm1_tile_init();
void expm1_tile(uint32_t dst_tile);
void log_tile_init();
void log_tile(uint32_t dst_tile);
void tanh_tile_init();
void tanh_tile(uint32_t dst_tile);
void sigmoid_tile_init();
void sigmoid_tile(uint32_t dst_tile);
void silu_tile_init();
void silu_tile(uint32_t dst_tile);
void log_with_base_tile_init();
// `scale` is the bits of the f32 that the natural logarithm is multiplied by.
template <bool kApproximate = false, bool kBaseIsTwo = false>
void log_with_base_tile(uint32_t dst_tile, uint32_t scale);
void abs_tile_init();
void abs_tile(uint32_t dst_tile);
void sign_tile_init();
void sign_tile(uint32_t dst_tile);
void square_tile_init();
void square_tile(uint32_t dst_tile);

}  // namespace ckernel
