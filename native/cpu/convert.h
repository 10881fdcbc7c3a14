// Between a dtype in memory and its compute type.
#pragma once

#include "cpu/problem.h"
#include "cpu/simd.h"

namespace tenstile::cpu::TENSTILE_ISA {

// Moves elements of any size as they are. Strides count elements.
void copy_elements(int64_t bytes, const void* from, int64_t from_stride, int64_t count, void* to,
                   int64_t to_stride);

// The same from columns that lie `from_stride` apart to rows that lie `to_stride` apart. It touches no other
// elements, and the two may not overlap.
void transpose_elements(int64_t bytes, const void* from, int64_t from_stride, int64_t rows, int64_t columns,
                        void* to, int64_t to_stride);

// Widens `count` elements that lie `stride` apart into adjacent values of their compute type. It touches no
// others.
void read_elements(DType dtype, const void* from, int64_t stride, int64_t count, void* to);

// The reverse: floats round to nearest even, and integers wrap.
void write_elements(DType dtype, const void* from, int64_t count, void* to, int64_t stride);

}  // namespace tenstile::cpu::TENSTILE_ISA
