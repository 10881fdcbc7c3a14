#pragma once

#include "api/compute/common.h"

namespace ckernel {

template <bool kApproximate = false>
void exp_tile_init();
template <bool kApproximate = false>
void exp_tile(uint32_t dst_tile);

}  // namespace ckernel
