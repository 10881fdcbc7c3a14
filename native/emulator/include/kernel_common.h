// What data-movement and compute kernels have in common.
//
// The headers in this folder bear the SDK's names, and declare the calls that the emulator models and no
// others. Every kernel parses them, so they define as little as they can: the bodies are in ../api/.
#pragma once

#include <cstddef>
#include <cstdint>

#include "api/compile_time_args.h"
#include "hostdevcommon/kernel_structs.h"

#define FORCE_INLINE inline
#define ALWI inline
#define tt_l1_ptr

using uint = unsigned int;

enum class DataFormat : uint8_t {
  Float32 = 0,
  Float16_b = 5,
  Bfp8_b = 6,
  Bfp4_b = 7,
  Int32 = 8,
  UInt16 = 9,
  UInt32 = 24
};

uint32_t get_arg_addr(int index);
uint32_t get_common_arg_addr(int index);

template <typename T>
T get_arg_val(int index) {
  static_assert(sizeof(T) == sizeof(uint32_t), "A run-time argument has four bytes");
  return *reinterpret_cast<T*>(uintptr_t{get_arg_addr(index)});  // NOLINT(performance-no-int-to-ptr)
}

template <typename T>
T get_common_arg_val(int index) {
  static_assert(sizeof(T) == sizeof(uint32_t), "A run-time argument has four bytes");
  return *reinterpret_cast<T*>(uintptr_t{get_common_arg_addr(index)});  // NOLINT(performance-no-int-to-ptr)
}

uint8_t get_absolute_logical_x();
uint8_t get_absolute_logical_y();
