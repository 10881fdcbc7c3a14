// Work that a data-movement core does on tiles in its own L1.
#pragma once

#include "api/dataflow/dataflow_api.h"

#include "common/tile.h"

namespace tenstile {

template <typename T = uint32_t>
inline volatile T* in_l1(uint32_t address) {
  return reinterpret_cast<volatile T*>(static_cast<uintptr_t>(address));
}

template <typename T>
inline void copy_as(uint32_t from, uint32_t from_step, uint32_t to, uint32_t to_step, uint32_t count) {
  for (uint32_t i = 0; i < count; ++i) in_l1<T>(to)[i * to_step] = in_l1<T>(from)[i * from_step];
}

// Steps are in elements.
[[gnu::noinline]] inline void copy_elements(uint32_t element_bytes, uint32_t from, uint32_t from_step,
                                            uint32_t to, uint32_t to_step, uint32_t count) {
  if (element_bytes == 2) return copy_as<uint16_t>(from, from_step, to, to_step, count);
  copy_as<uint32_t>(from, from_step, to, to_step, count);
}

// Fills a row of a tile from column `first` to the end of the face that holds column `end - 1`.
template <typename T>
inline void fill_row_as(uint32_t tile, uint32_t row, uint32_t first, uint32_t end, T value) {
  for (uint32_t column = first; column < end; column = (column | (kFaceSide - 1)) + 1) {
    volatile T* elements = in_l1<T>(tile) + index_in_tile(row, column);
    const uint32_t count = kFaceSide - column % kFaceSide;
#pragma GCC unroll 4
    for (uint32_t i = 0; i < count; ++i) elements[i] = value;
  }
}

[[gnu::noinline]] inline void fill_row(uint32_t tile, uint32_t element_bytes, uint32_t row, uint32_t first,
                                       uint32_t end, uint32_t value) {
  if (element_bytes == 2) return fill_row_as<uint16_t>(tile, row, first, end, value);
  fill_row_as<uint32_t>(tile, row, first, end, value);
}

inline void repeat_first_column(uint32_t tile, uint32_t element_bytes, Extent extent) {
  for (uint32_t row = 0; row < extent.rows; ++row) {
    const uint32_t first = index_in_tile(row, 0);
    const uint32_t value = element_bytes == 2 ? in_l1<uint16_t>(tile)[first] : in_l1(tile)[first];
    fill_row(tile, element_bytes, row, 1, extent.columns, value);
  }
}

// Doubles the filled rows over the NoC, which copies many times faster than this core can.
inline void repeat_first_row(uint32_t tile, uint32_t element_bytes, uint32_t rows) {
  for (uint32_t filled = 1; filled < rows; filled *= 2) {
    for (uint32_t column = 0; column < kTileSide; column += kFaceSide) {
      const uint32_t from = tile + element_bytes * index_in_tile(0, column);
      const uint32_t to = tile + element_bytes * index_in_tile(filled, column);
      noc_async_read(get_noc_addr(from), to, filled * kFaceSide * element_bytes);
    }
    noc_async_read_barrier();
  }
}

// Zeroes what lies within `whole` but outside `kept`.
inline void clear_padding(uint32_t tile, uint32_t element_bytes, Extent kept, Extent whole) {
  for (uint32_t row = 0; row < whole.rows; ++row) {
    fill_row(tile, element_bytes, row, row < kept.rows ? kept.columns : 0, whole.columns, 0);
  }
}

}  // namespace tenstile
