#pragma once

#include "api/compute/common.h"
#include "sfpi.h"

namespace ckernel {

// Points `dst_reg` at what the function's call number `call` works on. False once the mode has no such call.
bool begin_vector_call(uint32_t dst_tile, VectorMode mode, int call);

}  // namespace ckernel

template <typename Function, typename... Arguments>
// NOLINTNEXTLINE(bugprone-reserved-identifier): the SDK's name.
void _llk_math_eltwise_unary_sfpu_params_(Function&& function, uint32_t dst_tile,
                                          ckernel::VectorMode mode = ckernel::VectorMode::RC,
                                          Arguments&&... arguments) {
  for (int call = 0; ckernel::begin_vector_call(dst_tile, mode, call); call++) function(arguments...);
}
