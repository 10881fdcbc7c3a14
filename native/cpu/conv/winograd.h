// Filters of 3 x 3 taps in a quarter of the multiplications, for those who can spare the results' last bits.
#pragma once

#include "cpu/conv/problem.h"

namespace tenstile::cpu::TENSTILE_ISA {

bool suits_winograd(const ConvProblem& problem);
void convolve_by_winograd(const ConvProblem& problem, const Epilogue& epilogue, const Threads& threads);

}  // namespace tenstile::cpu::TENSTILE_ISA
