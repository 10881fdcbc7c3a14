#pragma once

#include "sfpi.h"

enum class SfpuType { unused };

namespace ckernel {

void init_vector_unit();

template <SfpuType kType, bool kDst32>
void llk_math_eltwise_unary_sfpu_init() {
  init_vector_unit();
}

template <SfpuType kType, typename Function, typename... Arguments>
void llk_math_eltwise_unary_sfpu_init(Function&& function, Arguments&&... arguments) {
  init_vector_unit();
  function(arguments...);
}

}  // namespace ckernel
