// The anchors that multiply matrices.
#pragma once

#include "cpu/conv/problem.h"
#include "cpu/problem.h"
#include "cpu/quantized/matrix.h"

namespace tenstile::cpu::TENSTILE_ISA {

void matmul(const MatmulProblem& problem, const Epilogue& epilogue, const Threads& threads);
// Changes nothing if it throws.
void repack(const Packing& packing, const Threads& threads);
void quantize(const QuantizeProblem& problem, const Threads& threads);
void quantized_matmul(const QuantizedMatmulProblem& problem, const Epilogue& epilogue,
                      const Threads& threads);
void convolve(const ConvProblem& problem, const Epilogue& epilogue, const Threads& threads);
void attention(const AttentionProblem& problem, const Epilogue& epilogue, const Threads& threads);

}  // namespace tenstile::cpu::TENSTILE_ISA
