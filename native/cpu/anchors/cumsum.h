#pragma once

#include "cpu/problem.h"

namespace tenstile::cpu {

// Running totals along the middle axis of contiguous `[outer, length, inner]`.
struct CumsumProblem {
  // f32, f64, or an integer of 32 or 64 bits.
  DType dtype;
  int64_t outer, length, inner;
  const std::byte* terms;
  std::byte* totals;
};

#if defined(TENSTILE_ISA)
namespace TENSTILE_ISA {
void cumsum(const CumsumProblem& problem, const Threads& threads);
}
#endif

}  // namespace tenstile::cpu
