// Elementwise arithmetic with the second tile's first row, first column or first element.
#pragma once

#include "api/compute/common.h"

namespace ckernel {

void add_bcast_rows_init(uint32_t first, uint32_t second);
void add_tiles_bcast_rows(uint32_t first, uint32_t second, uint32_t first_tile, uint32_t second_tile,
                          uint32_t dst_tile);
void add_bcast_cols_init(uint32_t first, uint32_t second);
void add_tiles_bcast_cols(uint32_t first, uint32_t second, uint32_t first_tile, uint32_t second_tile,
                          uint32_t dst_tile);
void add_bcast_scalar_init(uint32_t first, uint32_t second);
void add_tiles_bcast_scalar(uint32_t first, uint32_t second, uint32_t first_tile, uint32_t second_tile,
                            uint32_t dst_tile);
void sub_bcast_rows_init(uint32_t first, uint32_t second);
void sub_tiles_bcast_rows(uint32_t first, uint32_t second, uint32_t first_tile, uint32_t second_tile,
                          uint32_t dst_tile);
void sub_bcast_cols_init(uint32_t first, uint32_t second);
void sub_tiles_bcast_cols(uint32_t first, uint32_t second, uint32_t first_tile, uint32_t second_tile,
                          uint32_t dst_tile);
void sub_bcast_scalar_init(uint32_t first, uint32_t second);
void sub_tiles_bcast_scalar(uint32_t first, uint32_t second, uint32_t first_tile, uint32_t second_tile,
                            uint32_t dst_tile);
void mul_bcast_rows_init(uint32_t first, uint32_t second);
void mul_tiles_bcast_rows(uint32_t first, uint32_t second, uint32_t first_tile, uint32_t second_tile,
                          uint32_t dst_tile);
void mul_bcast_cols_init(uint32_t first, uint32_t second);
void mul_tiles_bcast_cols(uint32_t first, uint32_t second, uint32_t first_tile, uint32_t second_tile,
                          uint32_t dst_tile);
void mul_bcast_scalar_init(uint32_t first, uint32_t second);
void mul_tiles_bcast_scalar(uint32_t first, uint32_t second, uint32_t first_tile, uint32_t second_tile,
                            uint32_t dst_tile);

}  // namespace ckernel
