#pragma once

#include "api/compute/common.h"

namespace ckernel {

template <bool kApproximate = true>
void erf_tile_init();
template <bool kApproximate = true>
void erf_tile(uint32_t dst_tile);

}  // namespace ckernel
