#pragma once

#include "compute_kernel_api/common.h"

namespace ckernel {

void init_sfpu(uint32_t input, uint32_t output);
void unary_op_init_common(uint32_t input, uint32_t output);

}  // namespace ckernel
