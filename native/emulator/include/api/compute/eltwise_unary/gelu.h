#pragma once

#include "api/compute/common.h"

namespace ckernel {

template <bool kApproximate = true>
void gelu_tile_init();
template <bool kApproximate = true>
void gelu_tile(uint32_t dst_tile);

}  // namespace ckernel
