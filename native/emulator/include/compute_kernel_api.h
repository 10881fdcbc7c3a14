#pragma once

#include "compute_kernel_api/common.h"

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
void asin_tile_init();
void asin_tile(uint32_t dst_tile);
void acos_tile_init();
void acos_tile(uint32_t dst_tile);
void atan_tile_init();
void atan_tile(uint32_t dst_tile);
template <bool kApproximate = true>
void rsqrt_tile_init();
template <bool kApproximate = true>
void rsqrt_tile(uint32_t dst_tile);
void log_with_base_tile_init();
// `scale` is the f16 that the natural logarithm is multiplied by.
void log_with_base_tile(uint32_t dst_tile, uint32_t scale);

}  // namespace ckernel
