// The compute API of today's TT-Metalium. sdk-0.59/compute.h says what each function is for.
#pragma once

#include <cstdint>

#include "api/compute/common.h"
#include "api/compute/compute_kernel_hw_startup.h"
#include "api/compute/matmul.h"
#include "api/compute/tile_move_copy.h"

#ifdef TRISC_MATH
#include "llk_math_eltwise_unary_sfpu_init.h"
#include "llk_math_eltwise_unary_sfpu_params.h"
#endif

#include "prelude/vector.h"

namespace tenstile {

inline void start_compute(uint32_t input, uint32_t output) {
  ckernel::compute_kernel_hw_startup(input, output);
  ckernel::copy_init(input);
}

inline void start_matmul(uint32_t output) {
  ckernel::compute_kernel_hw_startup(output, output);
  ckernel::matmul_init(output, output);
}

inline void prepare_copy(uint32_t buffer) {
  ckernel::reconfig_data_format_srca(buffer);
  ckernel::copy_init(buffer);
}

inline void prepare_matmul(uint32_t left, uint32_t right, bool transpose_right) {
  ckernel::reconfig_data_format<ckernel::SrcOrder::Reverse>(left, right);
  ckernel::matmul_init(left, right, transpose_right);
}

inline void multiply_tiles(uint32_t left, uint32_t right, uint32_t left_tile, uint32_t right_tile,
                           uint32_t dst_tile, bool /*transpose_right*/) {
  ckernel::matmul_tiles(left, right, left_tile, right_tile, dst_tile);
}

inline uint32_t read_word(uint32_t buffer, uint32_t index) {
  return ckernel::read_tile_value(buffer, 0, index);
}

#ifdef TRISC_MATH
inline void prepare_vector_unit() {
  ckernel::llk_math_eltwise_unary_sfpu_init<SfpuType::unused, DST_ACCUM_MODE>();
}

template <typename Function, typename... Arguments>
inline void on_tile(uint32_t dst_tile, const Function& function, Arguments... arguments) {
  _llk_math_eltwise_unary_sfpu_params_(function, dst_tile, ckernel::VectorMode::None, arguments...);
}
#endif

}  // namespace tenstile
