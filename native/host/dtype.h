#pragma once

#include <cstdint>

#include "host/inline.h"

namespace tenstile::host {

// A compute type is named by the dtype that it computes in.
enum class DType : int32_t {
  kBool,
  kU8,
  kI8,
  kU16,
  kI16,
  kU32,
  kI32,
  kU64,
  kI64,
  kF8e4m3,
  kF8e5m2,
  kF16,
  kBf16,
  kF32,
  kF64,
  kC64,
  kC128,
};

inline constexpr int kDTypeCount = static_cast<int>(DType::kC128) + 1;

TENSTILE_INLINE constexpr int64_t bytes_of(DType dtype) {
  using enum DType;
  switch (dtype) {
    case kBool:
    case kU8:
    case kI8:
    case kF8e4m3:
    case kF8e5m2:
      return 1;
    case kU16:
    case kI16:
    case kF16:
    case kBf16:
      return 2;
    case kU32:
    case kI32:
    case kF32:
      return 4;
    case kC128:
      return 16;
    default:
      return 8;
  }
}

// Whether it takes less room in memory than in its compute type, where nothing is under 32 bits.
TENSTILE_INLINE constexpr bool is_narrow(DType dtype) { return bytes_of(dtype) < 4; }

TENSTILE_INLINE constexpr int64_t compute_bytes_of(DType dtype) {
  return is_narrow(dtype) ? 4 : bytes_of(dtype);
}

TENSTILE_INLINE constexpr DType compute_type_of(DType dtype) {
  using enum DType;
  switch (dtype) {
    case kU8:
    case kI8:
    case kU16:
    case kI16:
      return kI32;
    case kF8e4m3:
    case kF8e5m2:
    case kF16:
    case kBf16:
      return kF32;
    default:
      return dtype;
  }
}

}  // namespace tenstile::host
