#pragma once

#include "llk_math_eltwise_unary_sfpu_params.h"

template <typename Function, typename... Arguments>
// NOLINTNEXTLINE(bugprone-reserved-identifier): the SDK's name.
void _llk_math_eltwise_binary_sfpu_params_(Function&& function, uint32_t first_tile, uint32_t second_tile,
                                           uint32_t result_tile,
                                           ckernel::VectorMode mode = ckernel::VectorMode::RC,
                                           Arguments&&... arguments) {
  _llk_math_eltwise_unary_sfpu_params_(function, 0, mode, first_tile, second_tile, result_tile, arguments...);
}
