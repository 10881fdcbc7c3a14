// Runs one layer of each network on ttsim, beside TT-NN's ops for it. docs/device-performance.md has the method.
import { parseArgs } from "node:util";
import { openSimulatorDriver } from "../../dist/backends/tenstorrent/driver/metalium.js";
import { tableOf, writeFigures } from "../../scripts/figures.js";
import { fail } from "../../scripts/tools.js";
import { decoderCase, encoderCase } from "./cases.js";
import { runOurs } from "./ours.js";
import { runTheirs } from "./theirs.js";

/** @typedef {{ launches: number, programs: number, intermediateBytes: number, values: ArrayLike<number> }} Outcome */

const CHIP = "wormhole";
/** Counts mean nothing beside a result that is further from the reference than this. */
const LEAST_COSINE = 0.999;

const { values: options, positionals: filters } = parseArgs({
  allowPositionals: true,
  // ttsim takes about half a minute for each sequence, in each library.
  options: { sequences: { type: "string", default: "2" }, write: { type: "boolean" } },
});
if (!/^[1-8]$/.test(options.sequences)) fail(`--sequences takes 1 to 8, not ${options.sequences}`);

/** The error is the largest difference over the largest output. @type {(values: ArrayLike<number>, reference: Float64Array) => { error: number, cosine: number }} */
function compare(values, reference) {
  const dot = (other) => reference.reduce((sum, _, i) => sum + values[i] * other[i], 0);
  const largest = (of) => reference.reduce((most, value, i) => Math.max(most, Math.abs(of(value, i))), 0);
  const square = reference.reduce((sum, value) => sum + value * value, 0);
  return {
    error: largest((value, i) => values[i] - value) / largest((value) => value),
    cosine: dot(reference) / Math.sqrt(dot(values) * square),
  };
}

const layers = [encoderCase(Number(options.sequences), 384), decoderCase(1024)].filter(({ name }) =>
  filters.every((filter) => name.includes(filter)),
);
if (layers.length === 0) fail(`No layer's name holds ${filters.join(" and ")}`);

const rows = [["Layer", "Library", "Launches", "Programs", "Tensors made, MiB", "Largest error", "Cosine"]];
const wrong = [];
for (const layer of layers) {
  console.error(`Running ${layer.name}...`);
  const { reference, theirs } = await runTheirs(layer, CHIP);
  const ours = await runOurs(layer, await openSimulatorDriver(CHIP));
  for (const [library, outcome] of Object.entries({ tenstile: ours, "TT-NN": theirs })) {
    const { launches, programs, intermediateBytes, values } = outcome;
    const { error, cosine } = compare(values, reference);
    const mebibytes = (intermediateBytes / 2 ** 20).toFixed(1);
    rows.push([
      layer.name,
      library,
      launches,
      programs,
      mebibytes,
      `${(100 * error).toFixed(2)}%`,
      cosine.toFixed(6),
    ]);
    if (!(cosine >= LEAST_COSINE)) wrong.push(`${layer.name} in ${library}`);
  }
}
console.log(tableOf(rows));
if (wrong.length > 0) fail(`The cosine is below ${LEAST_COSINE} for ${wrong.join(" and ")}`);
if (options.write) writeFigures("device-performance.md", "npm run bench:layers", tableOf(rows));
