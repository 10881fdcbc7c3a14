// Runs some launches on each emulator, and prints the tables of docs/device-performance.md.
import * as tt from "tenstile";
import { createTenstorrentBackend } from "#lib/backends/tenstorrent/backend.js";
import { openEmulatorDriver } from "#lib/drivers/emulator.js";
import { Device } from "#lib/runtime/device.js";
import { Session } from "#lib/runtime/session.js";

const chain = (x) => tt.div(1, x.neg().mul(Math.LOG2E).exp2().add(1)).mul(x.abs().add(1).log());
const project = (x, weights) => x.matmul(weights.transpose());
const square = (side, dtype) => [dtype, side, side];

/** A name, the work, and the format and shape of each operand. */
const LAUNCHES = [
  ["`2x + 1`, f32, 4096x4096", (x) => x.mul(2).add(1), square(4096, "f32")],
  ["`2x + 1`, bf16, 4096x4096", (x) => x.mul(2).add(1), square(4096, "bf16")],
  ["The chain, f32, 4096x4096", chain, square(4096, "f32")],
  ["Matmul, bf16, 1024^3", tt.matmul, square(1024, "bf16"), square(1024, "bf16")],
  ["Matmul, bf16, 2048^3", tt.matmul, square(2048, "bf16"), square(2048, "bf16")],
  ["A row of 768 by 3072 columns, bf16", project, ["f32", 1, 768], ["bf16", 3072, 768]],
  ["The same, bfp8_b", project, ["f32", 1, 768], ["bfp8_b", 3072, 768]],
  ["Softmax, f32, 4096x1024", tt.softmax, ["f32", 4096, 1024]],
  ["Layer norm, f32, 4096x1024", tt.layerNorm, ["f32", 4096, 1024]],
  ["Softmax, f32, 32x128256", tt.softmax, ["f32", 32, 128256]],
  ["Layer norm, f32, 32x128256", tt.layerNorm, ["f32", 32, 128256]],
];

const printRow = (cells) => console.log(`| ${cells.join(" | ")} |`);
const mebibytes = (bytes) => (bytes / 2 ** 20).toFixed(2);

function operandOf([dtype, ...shape], device) {
  return dtype === "bfp8_b"
    ? tt.zeros(shape, { device }).quantize(dtype)
    : tt.zeros(shape, { dtype, device });
}

async function cellsFor([name, work, ...types], device, driver) {
  const result = work(...(await Promise.all(types.map((type) => operandOf(type, device).eval()))));
  const [{ model }] = (await tt.explain(result)).kernels;
  const before = driver.counters();
  await result.eval();
  const after = driver.counters();
  const traffic = ["dramReadBytes", "dramWrittenBytes"].map((total) =>
    mebibytes(after[total] - before[total]),
  );
  return [name, ...traffic, after.busyCores, model.limit, Number((model.leastSeconds * 1e6).toPrecision(3))];
}

for (const chip of ["wormhole", "blackhole"]) {
  const driver = await openEmulatorDriver(chip);
  const device = new Device(
    new Session(chip, async () => createTenstorrentBackend(driver, { math: "precise" })),
  );
  console.log(`\n${chip}\n`);
  printRow(["Work", "Read, MiB", "Written, MiB", "Busy cores", "Limit (model)", "At least, µs (model)"]);
  printRow(["---", "--:", "--:", "--:", "---", "--:"]);
  for (const launch of LAUNCHES) printRow(await tt.scope(() => cellsFor(launch, device, driver)));
  await device.close();
}
