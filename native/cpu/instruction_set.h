// The inner loops, which are built once for each instruction set, as the rest of the code reaches them.
#pragma once

#include "cpu/anchors/cumsum.h"
#include "cpu/anchors/fold.h"
#include "cpu/anchors/normalize.h"
#include "cpu/conv/problem.h"
#include "cpu/interpreter/instruction.h"
#include "cpu/list.h"
#include "cpu/logits.h"
#include "cpu/problem.h"
#include "cpu/quantized/matrix.h"
#include "cpu/sort/keys.h"
#include "layout/faces.h"

namespace tenstile::cpu {

struct InstructionSet {
  const char* name;
  const List<InstructionGroup>& instructions;
  const List<Fold>& folds;
  // See convert.h.
  void (*copy_elements)(int64_t bytes, const void* from, int64_t from_stride, int64_t count, void* to,
                        int64_t to_stride);
  void (*transpose_elements)(int64_t bytes, const void* from, int64_t from_stride, int64_t rows,
                             int64_t columns, void* to, int64_t to_stride);
  void (*read_elements)(DType dtype, const void* from, int64_t stride, int64_t count, void* to);
  void (*write_elements)(DType dtype, const void* from, int64_t count, void* to, int64_t stride);
  void (*normalize_rows)(const Normalization& how, Affine affine, const RowsToNormalize& rows);
  void (*matmul)(const MatmulProblem& problem, const Epilogue& epilogue, const Threads& threads);
  void (*repack)(const Packing& packing, const Threads& threads);
  void (*quantize)(const QuantizeProblem& problem, const Threads& threads);
  void (*quantized_matmul)(const QuantizedMatmulProblem& problem, const Epilogue& epilogue,
                           const Threads& threads);
  void (*attention)(const AttentionProblem& problem, const Epilogue& epilogue, const Threads& threads);
  void (*convolve)(const ConvProblem& problem, const Epilogue& epilogue, const Threads& threads);
  void (*cumsum)(const CumsumProblem& problem, const Threads& threads);
  const SortLoops& sort_loops;
  const LogitLoops& logit_loops;
  layout::FaceMovers (*face_movers)(DType dtype, DType stored);
};

// Those that were built and that this processor has, slowest first.
List<const InstructionSet*> available_instruction_sets();

// The fastest, or the one that the variable TENSTILE_ISA names. Throws UNSUPPORTED if that is not available.
const InstructionSet& active_instruction_set();

}  // namespace tenstile::cpu
