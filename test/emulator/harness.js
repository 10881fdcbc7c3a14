// Runs small programs, written out in C++, straight on a driver.
import { expect } from "chai";

import { TILE_BYTES } from "#lib/backends/tenstorrent/driver/driver.js";
import { openEmulatorDriver } from "#lib/backends/tenstorrent/driver/emulator.js";

export const CHIPS = ["wormhole", "blackhole"];
export const TILE = 1024;
export const OUTPUT = 16;

/** Opens an emulator for the enclosing `describe`. */
export function useEmulator(chip = "wormhole", options = {}) {
  const opened = {};
  before(async () => {
    opened.driver = await openEmulatorDriver(chip, options);
  });
  after(() => opened.driver?.close());
  return opened;
}

/** A reader or a writer. Its common arguments are the buffers' addresses, and then the test's. */
export const dataflow = (body) => `
#include <cstdint>
#include "api/dataflow/dataflow_api.h"
inline uint32_t argument(int index) { return get_common_arg_val<uint32_t>(index); }
inline volatile uint32_t* words(uint32_t address) { return reinterpret_cast<volatile uint32_t*>(uintptr_t{address}); }
inline uint64_t page(int buffer, uint32_t page_size, uint32_t index) {
  return InterleavedAddrGen<true>{argument(buffer), page_size}.get_noc_addr(index);
}
void kernel_main() {
${body}
}`;

const COMPUTE_HEADERS = ["common", "tile_move_copy", "matmul", "transpose", "compute_kernel_api"];

/** A compute kernel. `vector` is SFPI code for namespace scope; `on_faces(function)` runs some on DST tile 0. */
export const compute = (body, { vector = "", headers = [] } = {}) => `
#include <cstdint>
${[...COMPUTE_HEADERS, ...headers].map((name) => `#include "api/compute/${name}.h"`).join("\n")}
#ifdef TRISC_MATH
#include "llk_math_eltwise_unary_sfpu_init.h"
#include "llk_math_eltwise_unary_sfpu_params.h"
#include "sfpi.h"
using namespace sfpi;
inline void init_vector() { llk_math_eltwise_unary_sfpu_init<SfpuType::unused, DST_ACCUM_MODE>(); }
sfpi_inline vUInt raw(int row) { return dst_reg[row]; }
template <typename Function>
inline void on_faces(Function function) { _llk_math_eltwise_unary_sfpu_params_(function, 0); }
${vector}
#endif
inline uint32_t argument(int index) { return get_common_arg_val<uint32_t>(index); }
inline void pack_first_tile() {
  tile_regs_commit();
  tile_regs_wait();
  cb_reserve_back(${OUTPUT}, 1);
  pack_tile(0, ${OUTPUT});
  cb_push_back(${OUTPUT}, 1);
  tile_regs_release();
}
void kernel_main() {
${body}
}`;

/** Arguments: three inputs' addresses, how many of them there are, and their tiles. */
const READER = dataflow(`
  for (uint32_t tile = 0; tile < argument(4); tile++) {
    for (uint32_t input = 0; input < argument(3); input++) {
      cb_reserve_back(input, 1);
      noc_async_read(page(input, get_tile_size(input), tile), get_write_ptr(input), get_tile_size(input));
      noc_async_read_barrier();
      cb_push_back(input, 1);
    }
  }`);

const WRITER = dataflow(`
  for (uint32_t tile = 0; tile < argument(1); tile++) {
    cb_wait_front(${OUTPUT}, 1);
    noc_async_write(get_read_ptr(${OUTPUT}), page(0, get_tile_size(${OUTPUT}), tile), get_tile_size(${OUTPUT}));
    noc_async_write_barrier();
    cb_pop_front(${OUTPUT}, 1);
  }`);

export const bytesOf = (array) => new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
export const bitsOf = (values) => new Uint32Array(Float32Array.from(values).buffer);
export const floatsOf = (bits) => new Float32Array(Uint32Array.from(bits).buffer);
/** A tile that repeats these words. */
export const tileOf = (words, Type = Uint32Array) =>
  Type.from({ length: TILE }, (_, at) => words[at % words.length]);

export const kernelArguments = (buffers, common = [], perCore = []) => ({
  buffers,
  common: Uint32Array.from(common),
  perCore: Uint32Array.from(perCore),
});

export async function upload(driver, data, pageBytes) {
  const buffer = driver.allocate(pageBytes, data.byteLength / pageBytes);
  await driver.write(buffer, bytesOf(data));
  return buffer;
}

export async function download(driver, buffer, bytes) {
  const words = new Uint32Array(bytes / 4);
  await driver.read(buffer, bytesOf(words));
  return words;
}

/**
 * Streams up to three inputs through circular buffers 0 to 2 of one core into a compute kernel, and gives the
 * words that it packs. The kernel's arguments are the number of tiles, and then `common`.
 */
export async function runCompute(driver, source, inputs, options = {}) {
  const { output = "f32", outputsPerTile = 1, common = [], ...settings } = options;
  const tiles = inputs[0].data.byteLength / TILE_BYTES[inputs[0].format];
  const program = await driver.build({
    cores: { columns: 1, rows: 1 },
    circularBuffers: [
      ...inputs.map(({ format, unpackToDst }, index) => ({ index, format, unpackToDst, tiles: 2 })),
      { index: OUTPUT, format: output, tiles: 2 },
    ],
    semaphores: 0,
    reader: READER,
    writer: WRITER,
    compute: { source, fidelity: "HiFi4", dst32: true, fullSync: false, ...settings },
  });
  const buffers = await Promise.all(
    inputs.map(({ data, format }) => upload(driver, data, TILE_BYTES[format])),
  );
  const result = driver.allocate(TILE_BYTES[output], tiles * outputsPerTile);
  try {
    driver.launch(program, {
      reader: kernelArguments(
        [0, 1, 2].map((index) => buffers[index] ?? buffers[0]),
        [inputs.length, tiles],
      ),
      writer: kernelArguments([result], [tiles * outputsPerTile]),
      compute: kernelArguments([], [tiles, ...common]),
    });
    return await download(driver, result, TILE_BYTES[output] * tiles * outputsPerTile);
  } finally {
    for (const buffer of [...buffers, result]) driver.free(buffer);
  }
}

/** An input whose bits reach DST as they are. */
export const exactInput = (data) => ({ data, format: "f32", unpackToDst: true });

/**
 * A kernel that packs, for each tile of the inputs `a`, `b` and `c`, a tile for each SFPI statement, which
 * sets `r`. `i` and `j` are the bits of `a` and `b` as integers.
 */
export function vectorKernel(statements) {
  const functions = statements.map(
    (statement, index) => `
inline void statement${index}() {
  for (int row = 0; row < 8; row++) {
    [[maybe_unused]] vFloat a = as<vFloat>(raw(0));
    [[maybe_unused]] vFloat b = as<vFloat>(raw(32));
    [[maybe_unused]] vFloat c = as<vFloat>(raw(64));
    [[maybe_unused]] vInt i = as<vInt>(a);
    [[maybe_unused]] vInt j = as<vInt>(b);
    vFloat r = 0.0f;
    ${statement}
    dst_reg[0] = as<vUInt>(r);
    dst_reg++;
  }
}`,
  );
  const calls = statements.map(
    (_, index) => `MATH((which == ${index} ? on_faces(statement${index}) : void()));`,
  );
  const body = `
  compute_kernel_hw_startup(0, ${OUTPUT});
  copy_init(0);
  MATH((init_vector()));
  for (uint32_t tile = 0; tile < argument(0); tile++) {
    for (uint32_t input = 0; input < 3; input++) cb_wait_front(input, 1);
    for (uint32_t which = 0; which < ${statements.length}; which++) {
      tile_regs_acquire();
      for (uint32_t input = 0; input < 3; input++) copy_tile(input, 0, input);
      ${calls.join("\n      ")}
      pack_first_tile();
    }
    for (uint32_t input = 0; input < 3; input++) cb_pop_front(input, 1);
  }`;
  return compute(body, { vector: functions.join("\n") });
}

/** For each statement, the bits of `r` for each element of three arrays of bits. */
export async function runVector(driver, statements, operands) {
  const options = { outputsPerTile: statements.length };
  const words = await runCompute(driver, vectorKernel(statements), operands.map(exactInput), options);
  const wordAt = (which, at) =>
    words[(Math.floor(at / TILE) * statements.length + which) * TILE + (at % TILE)];
  return statements.map((_, which) => operands[0].map((_, at) => wordAt(which, at)));
}

/** Copies each tile of circular buffer 0 to the output; argument 1 transposes it, and 2 is the buffer to start up on. */
export const COPY = compute(`
  compute_kernel_hw_startup(argument(2), ${OUTPUT});
  if (argument(2)) reconfig_data_format_srca(0);
  if (argument(1)) transpose_init(0); else copy_init(0);
  for (uint32_t tile = 0; tile < argument(0); tile++) {
    cb_wait_front(0, 1);
    tile_regs_acquire();
    if (argument(1)) transpose_tile(0, 0, 0); else copy_tile(0, 0, 0);
    pack_first_tile();
    cb_pop_front(0, 1);
  }`);

/** Sums the products of pairs of tiles, argument 1 at a time. Argument 2 transposes; 3 may name a buffer to start up on. */
export const MATMUL = compute(`
  compute_kernel_hw_startup<SrcOrder::Reverse>(argument(3), argument(3) ? argument(3) : 1, ${OUTPUT});
  reconfig_data_format<SrcOrder::Reverse>(0, 1);
  matmul_init(0, 1, argument(2));
  for (uint32_t tile = 0; tile < argument(0); tile += argument(1)) {
    tile_regs_acquire();
    for (uint32_t step = 0; step < argument(1); step++) {
      cb_wait_front(0, 1);
      cb_wait_front(1, 1);
      matmul_tiles(0, 1, 0, 0, 0);
      cb_pop_front(0, 1);
      cb_pop_front(1, 1);
    }
    pack_first_tile();
  }`);

/** The error that a promise rejects with. */
export function failureOf(promise) {
  return promise.then(
    () => expect.fail("It did not fail"),
    (error) => error,
  );
}
