// The compute API of TT-Metalium 0.59, under the names that our kernels use with every SDK.
#pragma once

#include <cstdint>

#include "compute_kernel_api/common.h"
#include "compute_kernel_api/eltwise_unary/eltwise_unary.h"
#include "compute_kernel_api/matmul.h"
#include "compute_kernel_api/tile_move_copy.h"

#ifdef TRISC_MATH
#include "llk_math_eltwise_unary_sfpu_init.h"
#include "llk_math_eltwise_unary_sfpu_params.h"
#endif

#include "prelude/vector.h"

void kernel_main();

namespace NAMESPACE {
void MAIN { kernel_main(); }
}  // namespace NAMESPACE

namespace tenstile {

// Configures the unpacker, DST and the packer. A kernel calls it once, before anything else.
inline void start_compute(uint32_t input, uint32_t output) { ckernel::init_sfpu(input, output); }

// Takes the place of `start_compute` in a kernel that uses the matrix unit. Wormhole's keeps the formats that
// it is given here through every reconfiguration, so it gets an f32 buffer for both: TF32 reads bf16 rightly
// too.
inline void start_matmul(uint32_t output) { ckernel::mm_init(output, output, output); }

// Readies the unpacker for `copy_tile` from a circular buffer, whatever it did before.
inline void prepare_copy(uint32_t buffer) {
  ckernel::reconfig_data_format_srca(buffer);
  ckernel::copy_tile_to_dst_init_short(buffer);
}

// Readies the matrix unit for `multiply_tiles`. It takes the left operand through SrcB.
inline void prepare_matmul(uint32_t left, uint32_t right, bool transpose_right) {
  ckernel::reconfig_data_format(right, left);
  ckernel::mm_init_short(left, right, transpose_right);
}

// Adds the product of two tiles to a DST tile.
inline void multiply_tiles(uint32_t left, uint32_t right, uint32_t left_tile, uint32_t right_tile,
                           uint32_t dst_tile, bool transpose_right) {
  ckernel::matmul_tiles(left, right, left_tile, right_tile, dst_tile, transpose_right);
}

// Gives all three threads a word of the tile at the front of a circular buffer, which only the unpacker
// knows.
inline uint32_t read_word(uint32_t buffer, uint32_t index) {
  uint32_t word = 0;
#ifdef TRISC_UNPACK
  const uintptr_t tile = get_local_cb_interface(buffer).fifo_rd_ptr << 4;
  word = reinterpret_cast<const volatile uint32_t*>(tile)[index];
  ckernel::mailbox_write(ckernel::ThreadId::MathThreadId, word);
  ckernel::mailbox_write(ckernel::ThreadId::PackThreadId, word);
#endif
  MATH((word = ckernel::mailbox_read(ckernel::ThreadId::UnpackThreadId)));
  PACK((word = ckernel::mailbox_read(ckernel::ThreadId::UnpackThreadId)));
  return word;
}

#ifdef TRISC_MATH
// Readies the vector unit for our own code, whatever ran on it before.
inline void prepare_vector_unit() { ckernel::llk_math_eltwise_unary_sfpu_init<SfpuType::unused, false>(); }

// Calls `function(arguments...)` once, with `dst_reg[0]` at the start of a DST tile.
template <typename Function, typename... Arguments>
inline void on_tile(uint32_t dst_tile, const Function& function, Arguments... arguments) {
  llk_math_eltwise_unary_sfpu_params<false>(function, dst_tile, static_cast<int>(ckernel::VectorMode::None),
                                            arguments...);
}
#endif

}  // namespace tenstile
