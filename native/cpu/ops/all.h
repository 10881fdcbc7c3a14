// The interpreter's instructions, with a file for each family of ops.
//
// Each file has two halves. The first is on vectors, and is compiled once for each instruction set. The
// second is on single values, for the wide and the complex compute types and whatever is too rare to deserve
// vectors. scripts/check-ops.js checks that the two together cover the op table.
#pragma once

#include "cpu/ops/analytic.h"
#include "cpu/ops/arithmetic.h"
#include "cpu/ops/bitwise.h"
#include "cpu/ops/casts.h"
#include "cpu/ops/comparisons.h"
#include "cpu/ops/powers.h"

#if defined(TENSTILE_ISA)
namespace tenstile::cpu::TENSTILE_ISA::ops {
#else
namespace tenstile::cpu::scalar::ops {
#endif

inline constexpr auto kAll = joined(kAnalytic, kArithmetic, kBitwise, kCasts, kComparisons, kPowers);

}  // namespace ops
