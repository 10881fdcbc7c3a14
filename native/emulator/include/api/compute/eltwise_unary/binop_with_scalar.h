#pragma once

#include "api/compute/common.h"

namespace ckernel {

void binop_with_scalar_tile_init();
// Each `bits` is those of an f32.
void add_unary_tile(uint32_t dst_tile, uint32_t bits);
void sub_unary_tile(uint32_t dst_tile, uint32_t bits);
void mul_unary_tile(uint32_t dst_tile, uint32_t bits);
void rsub_unary_tile(uint32_t dst_tile, uint32_t bits);

}  // namespace ckernel
