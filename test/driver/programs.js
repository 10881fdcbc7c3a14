// Small programs, written by hand so that they test the driver alone.

const BUFFER = `const InterleavedAddrGen<true> buffer{
    .bank_base_address = get_common_arg_val<uint32_t>(0), .page_size = get_tile_size(0)};`;

/** Each core moves the one tile that its own argument names. */
const READER = `#include "api/dataflow/dataflow_api.h"
void kernel_main() {
  ${BUFFER}
  cb_reserve_back(0, 1);
  noc_async_read(buffer.get_noc_addr(get_arg_val<uint32_t>(0)), get_write_ptr(0), get_tile_size(0));
  noc_async_read_barrier();
  cb_push_back(0, 1);
}`;

function writer(from) {
  return `#include "api/dataflow/dataflow_api.h"
void kernel_main() {
  ${BUFFER}
  cb_wait_front(${from}, 1);
  noc_async_write(get_read_ptr(${from}), buffer.get_noc_addr(get_arg_val<uint32_t>(0)), get_tile_size(0));
  noc_async_write_barrier();
  cb_pop_front(${from}, 1);
}`;
}

export function copyProgram(cores) {
  const circularBuffers = [{ index: 0, format: "f32", tiles: 1 }];
  return { cores, circularBuffers, semaphores: 0, reader: READER, writer: writer(0) };
}

/** Runs `statement` on each row of vectors of an f32 tile. It sees the compute kernel's argument as `bits`. */
export function vectorProgram(cores, statement) {
  const source = `#include "api/compute/common.h"
#include "api/compute/tile_move_copy.h"
#ifdef TRISC_MATH
#include "llk_math_eltwise_unary_sfpu_init.h"
#include "llk_math_eltwise_unary_sfpu_params.h"
inline void face(uint32_t bits) {
  using namespace sfpi;
  for (int row = 0; row < 8; ++row, dst_reg++) { ${statement} }
}
#endif
void kernel_main() {
  compute_kernel_hw_startup(0, 1);
  copy_init(0);
  cb_wait_front(0, 1);
  tile_regs_acquire();
  copy_tile(0, 0, 7);
  MATH((llk_math_eltwise_unary_sfpu_init<SfpuType::unused, DST_ACCUM_MODE>()));
  MATH((_llk_math_eltwise_unary_sfpu_params_(face, 7, VectorMode::RC, get_common_arg_val<uint32_t>(0))));
  tile_regs_commit();
  cb_pop_front(0, 1);
  cb_reserve_back(1, 1);
  tile_regs_wait();
  pack_tile(7, 1);
  tile_regs_release();
  cb_push_back(1, 1);
}`;
  return {
    ...copyProgram(cores),
    circularBuffers: [
      { index: 0, format: "f32", tiles: 1, unpackToDst: true },
      { index: 1, format: "f32", tiles: 1 },
    ],
    writer: writer(1),
    compute: { source, fidelity: "HiFi4", dst32: true, fullSync: true },
  };
}

export const SCALE = "dst_reg[0] = dst_reg[0] * as<vFloat>(vUInt(bits));";

/** Every core adds 1 to a semaphore of the last, which waits for them all and writes the count to a buffer. */
export function rollCallProgram(cores) {
  const reader = `#include "api/dataflow/dataflow_api.h"
void kernel_main() {}`;
  const caller = `#include "api/dataflow/dataflow_api.h"
void kernel_main() {
  ${BUFFER}
  const uint32_t count = get_semaphore(1);
  noc_semaphore_inc(get_noc_addr(get_common_arg_val<uint32_t>(1), get_common_arg_val<uint32_t>(2), count), 1);
  noc_async_atomic_barrier();
  if (get_arg_val<uint32_t>(0) != ${cores.columns * cores.rows - 1}) return;
  noc_semaphore_wait(reinterpret_cast<volatile uint32_t*>(count), ${cores.columns * cores.rows});
  noc_async_write(count, buffer.get_noc_addr(0), 4);
  noc_async_write_barrier();
}`;
  return { ...copyProgram(cores), semaphores: 2, reader, writer: caller };
}

/** Allocates until not one more kibibyte fits, and gives the buffers. */
export async function fillDram(driver) {
  const buffers = [];
  for (let pages = 2 ** 24; pages >= 1; ) {
    const buffer = driver.allocate(1024, pages);
    try {
      await driver.wait();
      buffers.push(buffer);
    } catch (error) {
      if (error.code !== "OUT_OF_MEMORY") throw error;
      pages /= 2;
    }
  }
  return buffers;
}
