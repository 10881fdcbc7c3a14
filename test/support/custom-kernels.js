// Sources for `customKernel`, in the manner of Tenstorrent's programming examples.

export const includes = (...headers) => headers.map((name) => `#include "api/compute/${name}.h"`).join("\n");

/** For each tile of the inputs, runs each of `steps` and packs DST tile 0 to that step's own output. */
export function eachTile({
  headers,
  inputs = 1,
  steps,
  start = `compute_kernel_hw_startup(0, ${inputs - 1}, 16);`,
  above = "",
}) {
  const rounds = steps.map(
    (step, output) => `
    tile_regs_acquire();
    ${step}
    tile_regs_commit();
    tile_regs_wait();
    cb_reserve_back(${16 + output}, 1);
    pack_tile(0, ${16 + output});
    cb_push_back(${16 + output}, 1);
    tile_regs_release();`,
  );
  return `${includes("common", ...headers)}
${above}
void kernel_main() {
  const uint32_t count = get_arg_val<uint32_t>(0);
  ${start}
  for (uint32_t tile = 0; tile < count; tile++) {
    for (uint32_t input = 0; input < ${inputs}; input++) cb_wait_front(input, 1);${rounds.join("")}
    for (uint32_t input = 0; input < ${inputs}; input++) cb_pop_front(input, 1);
  }
}`;
}

export const ADD = eachTile({
  headers: ["eltwise_binary"],
  inputs: 2,
  steps: ["add_init(0, 1); add_tiles(0, 1, 0, 0, 0);"],
});

/** Takes the default arguments of a reader of two inputs. */
export const READ_TWO = `void kernel_main() {
  constexpr auto a_args = TensorAccessorArgs<0>();
  constexpr auto b_args = TensorAccessorArgs<a_args.next_compile_time_args_offset()>();
  const auto a = TensorAccessor(a_args, get_arg_val<uint32_t>(0));
  const auto b = TensorAccessor(b_args, get_arg_val<uint32_t>(1), get_tile_size(tt::CBIndex::c_1));
  const uint32_t count = get_arg_val<uint32_t>(2);
  const uint32_t first = get_arg_val<uint32_t>(3);
  for (uint32_t tile = first; tile < first + count; tile++) {
    cb_reserve_back(0, 1);
    cb_reserve_back(1, 1);
    noc_async_read_page(tile, a, get_write_ptr(0));
    noc_async_read_tile(tile, b, get_write_ptr(1));
    noc_async_read_barrier();
    cb_push_back(0, 1);
    cb_push_back(1, 1);
  }
}`;

/** Takes the default arguments of a writer of one output. */
export const WRITE_ONE = `void kernel_main() {
  const auto out = TensorAccessor(TensorAccessorArgs<0>(), get_arg_val<uint32_t>(0));
  const uint32_t count = get_arg_val<uint32_t>(1);
  const uint32_t first = get_arg_val<uint32_t>(2);
  for (uint32_t tile = first; tile < first + count; tile++) {
    cb_wait_front(16, 1);
    noc_async_write_page(tile, out, get_read_ptr(16));
    noc_async_write_barrier();
    cb_pop_front(16, 1);
  }
}`;
