#pragma once

#include "compute_kernel_api/common.h"
#include "sfpi.h"

namespace ckernel {

// Points `dst_reg` at what the function's call number `call` works on. False once the mode has no such call.
bool begin_vector_call(uint32_t dst_tile, int mode, int call);

}  // namespace ckernel

template <bool kApproximate, typename Function, typename... Arguments>
void llk_math_eltwise_unary_sfpu_params(Function&& function, uint32_t dst_tile, int mode = ckernel::RC,
                                        Arguments&&... arguments) {
  for (int call = 0; ckernel::begin_vector_call(dst_tile, mode, call); call++) function(arguments...);
}
