#pragma once

#include <cstddef>
#include <cstdint>

#include "host/dtype.h"

namespace tenstile::layout {

inline constexpr int64_t kFaceSide = 16;

// Moves one face. A pitch is the bytes from one row to the next.
using MoveFace = void (*)(const std::byte* from, int64_t from_pitch, std::byte* to, int64_t to_pitch);

// Between a tensor's dtype and the one in its tiles. A round trip keeps every bit pattern.
struct FaceMovers {
  MoveFace widen;
  MoveFace narrow;
};

}  // namespace tenstile::layout

#if defined(TENSTILE_ISA)
namespace tenstile::cpu::TENSTILE_ISA {

// Nulls if `stored` cannot hold `dtype`.
layout::FaceMovers face_movers(host::DType dtype, host::DType stored);

}  // namespace tenstile::cpu::TENSTILE_ISA
#endif
