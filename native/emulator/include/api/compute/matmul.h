#pragma once

#include "api/compute/common.h"

namespace ckernel {

void matmul_init(uint32_t left, uint32_t right, uint32_t transpose = 0);
void matmul_tiles(uint32_t left, uint32_t right, uint32_t left_tile, uint32_t right_tile, uint32_t dst_tile);

// One step along the depth, for a block of `rows` by `columns` sums. The left operand's rows are `depth`
// tiles apart.
void matmul_block_init(uint32_t left, uint32_t right, uint32_t transpose = 0, uint32_t columns = 1,
                       uint32_t rows = 1, uint32_t depth = 1);
void matmul_block(uint32_t left, uint32_t right, uint32_t left_tile, uint32_t right_tile, uint32_t dst_tile,
                  uint32_t transpose, uint32_t columns, uint32_t rows, uint32_t depth);

}  // namespace ckernel
