// The inner loops, which are built once for each instruction set, as the rest of the code reaches them.
#pragma once

#include "cpu/problem.h"
#include "layout/faces.h"

namespace tenstile::cpu {

struct InstructionSet {
  const char* name;
  layout::FaceMovers (*face_movers)(DType dtype, DType stored);
};

// A list that is safe to use in a *.simd.cpp.
template <typename T>
struct List {
  const T* items;
  int64_t count;

  TENSTILE_INLINE const T* begin() const { return items; }
  TENSTILE_INLINE const T* end() const { return items + count; }
};

// Those that were built and that this processor has, slowest first.
List<const InstructionSet*> available_instruction_sets();

// The fastest, or the one that the variable TENSTILE_ISA names. Throws UNSUPPORTED if that is not available.
const InstructionSet& active_instruction_set();

}  // namespace tenstile::cpu
