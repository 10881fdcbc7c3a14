// Zen multiplies pairs of bf16 twice as quickly as f32, once `a` has been rounded to bf16 too.
#pragma once

#include "cpu/matmul/matrix.h"
#include "host/memory.h"

namespace tenstile::cpu::TENSTILE_ISA {

// It does not depend on `a`, so a row's result has the same bits among any others.
bool suits_pairs(const MatmulProblem& problem);

// The same product at half the depth. What it describes as an f32 of `a` or `b` is two neighbouring bf16.
class PairedProblem : public MatmulProblem {
 public:
  PairedProblem(const MatmulProblem& given, const Threads& threads);

 private:
  host::Block rounded_;
};

}  // namespace tenstile::cpu::TENSTILE_ISA
