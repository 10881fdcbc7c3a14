#pragma once

#include "api/compute/common.h"

namespace ckernel {

void start_reduction(PoolType type, ReduceDim axis);
void reduce_into_dst(PoolType type, ReduceDim axis, uint32_t buffer, uint32_t scalers, uint32_t tile,
                     uint32_t scaler_tile, uint32_t dst_tile);

template <PoolType kType, ReduceDim kAxis>
void reduce_init(uint32_t /*buffer*/, uint32_t /*scalers*/, uint32_t /*output*/) {
  start_reduction(kType, kAxis);
}

template <PoolType kType, ReduceDim kAxis>
void reduce_tile(uint32_t buffer, uint32_t scalers, uint32_t tile, uint32_t scaler_tile, uint32_t dst_tile) {
  reduce_into_dst(kType, kAxis, buffer, scalers, tile, scaler_tile, dst_tile);
}

void reduce_uninit(uint32_t buffer = 0);

}  // namespace ckernel
