// Two programs that work, and ways to edit them.
import { expect } from "chai";
import { compute, dataflow, download, kernelArguments, TILE, upload } from "./harness.js";

const TILES = 4;
const PAGE_BYTES = 4096;
export const VALUES = Float32Array.from({ length: TILES * TILE }, (_, at) => at % 509);

/** Doubles four tiles. */
export const DOUBLER = {
  cores: { columns: 1, rows: 1 },
  circularBuffers: [
    { index: 0, format: "f32", tiles: 3 },
    { index: 1, format: "bf16", tiles: 1 },
    { index: 2, format: "f32", tiles: 1, unpackToDst: true },
    { index: 16, format: "f32", tiles: 2 },
  ],
  semaphores: 0,
  reader: dataflow(`
    for (uint32_t tile = 0; tile < 4; tile++) {
      cb_reserve_back(0, 1);
      noc_async_read(page(0, 4096, tile), get_write_ptr(0), 4096);
      noc_async_read_barrier();
      cb_push_back(0, 1);
    }`),
  writer: dataflow(`
    for (uint32_t tile = 0; tile < 4; tile++) {
      cb_wait_front(16, 1);
      noc_async_write(get_read_ptr(16), page(0, 4096, tile), 4096);
      noc_async_write_barrier();
      cb_pop_front(16, 1);
    }`),
  compute: {
    source: compute(
      `
    compute_kernel_hw_startup(0, 16);
    copy_init(0);
    MATH((init_vector()));
    MATH((vConstFloatPrgm0 = 2.0f));
    for (uint32_t tile = 0; tile < 4; tile++) {
      cb_wait_front(0, 1);
      tile_regs_acquire();
      copy_tile(0, 0, 0);
      MATH((on_faces(scale)));
      pack_first_tile();
      cb_pop_front(0, 1);
    }`,
      {
        vector:
          "void scale() { for (int row = 0; row < 8; row++) dst_reg[row] = dst_reg[row] * vConstFloatPrgm0; }",
      },
    ),
    fidelity: "HiFi4",
    dst32: true,
    fullSync: false,
  },
};

/** On a row of three cores, the first reads four tiles and multicasts them. Each core writes all four. */
export const BROADCASTER = {
  cores: { columns: 3, rows: 1 },
  circularBuffers: [{ index: 16, format: "f32", tiles: 1 }],
  semaphores: 2,
  reader: dataflow(`
    const uint32_t ready = get_semaphore(0), arrived = get_semaphore(1), x = argument(1), y = argument(2);
    for (uint32_t tile = 0; tile < 4; tile++) {
      cb_reserve_back(16, 1);
      const uint32_t slot = get_write_ptr(16);
      if (get_absolute_logical_x() == 0) {
        noc_async_read(page(0, 4096, tile), slot, 4096);
        noc_async_read_barrier();
        noc_semaphore_wait(words(ready), 2 * (tile + 1));
        noc_async_write_multicast(slot, get_noc_multicast_addr(x + 1, y, x + 2, y, slot), 4096, 2);
        noc_semaphore_set(words(arrived), tile + 1);
        noc_semaphore_set_multicast(arrived, get_noc_multicast_addr(x + 1, y, x + 2, y, arrived), 2);
        noc_async_write_barrier();
      } else {
        noc_semaphore_inc(get_noc_addr(x, y, ready), 1);
        noc_semaphore_wait_min(words(arrived), tile + 1);
      }
      cb_push_back(16, 1);
    }
    noc_async_atomic_barrier();`),
  writer: DOUBLER.writer,
};

export function edit(kernel, from, to) {
  return (program) => {
    const source = kernel === "compute" ? program.compute.source : program[kernel];
    expect(source).to.include(from);
    const edited = source.replace(from, to);
    return { ...program, [kernel]: kernel === "compute" ? { ...program.compute, source: edited } : edited };
  };
}
export const remove = (kernel, text) => edit(kernel, text, "");
export const insertBefore = (kernel, text, added) => edit(kernel, text, `${added} ${text}`);

export async function run(driver, { perCore = [], ...description }) {
  const program = await driver.build(description);
  const input = await upload(driver, VALUES, PAGE_BYTES);
  const output = driver.allocate(PAGE_BYTES, TILES);
  const corner = [driver.info.nocColumns[0], driver.info.nocRows[0]];
  driver.launch(program, {
    reader: kernelArguments([input], corner, perCore),
    writer: kernelArguments([output]),
    compute: description.compute && kernelArguments([]),
  });
  return new Float32Array((await download(driver, output, VALUES.byteLength)).buffer);
}
