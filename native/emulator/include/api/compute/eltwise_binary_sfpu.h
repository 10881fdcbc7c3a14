#pragma once

#include "api/compute/common.h"

namespace ckernel {

void power_binary_tile_init();
void power_binary_tile(uint32_t base_tile, uint32_t exponent_tile, uint32_t result_tile);
void add_binary_tile_init();
void add_binary_tile(uint32_t first_tile, uint32_t second_tile, uint32_t result_tile);
void sub_binary_tile_init();
void sub_binary_tile(uint32_t first_tile, uint32_t second_tile, uint32_t result_tile);
void mul_binary_tile_init();
void mul_binary_tile(uint32_t first_tile, uint32_t second_tile, uint32_t result_tile);
void div_binary_tile_init();
void div_binary_tile(uint32_t first_tile, uint32_t second_tile, uint32_t result_tile);

}  // namespace ckernel

// As with the SDK, a kernel that includes this can write vector code of its own.
#ifdef TRISC_MATH
#include "llk_math_eltwise_binary_sfpu_params.h"
#include "llk_math_eltwise_unary_sfpu_init.h"
using namespace sfpi;
#endif
