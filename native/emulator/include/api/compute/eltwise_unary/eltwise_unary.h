#pragma once

#include "api/compute/tile_move_copy.h"
#include "llk_math_eltwise_unary_sfpu_init.h"

namespace ckernel {

inline void init_sfpu(uint32_t input, uint32_t output) {
  compute_kernel_hw_startup(input, output);
  copy_init(input);
}

inline void unary_op_init_common(uint32_t input, uint32_t output) { init_sfpu(input, output); }

}  // namespace ckernel
