// Measurements as Markdown.
import { readFileSync } from "node:fs";
import { availableParallelism, cpus, loadavg } from "node:os";
import { instructionSets } from "../dist/addon/instruction-sets.js";
import { tableOf } from "../scripts/figures.js";

/**
 * @import { Measurement, Timing } from "./measure.js"
 * @typedef {{ name: string, threads: number, measured: Measurement, enlarged?: Measurement }} Line
 * @typedef {{ title: string, rival?: string, lines: Line[] }} Table
 */

const PEERS = ["onnxruntime-node", "@jax-js/jax", "@huggingface/transformers"];

/** @type {(x: number) => string} */
const figure = (x) => (x < 100 ? x.toPrecision(3) : x.toFixed(0));

/** @type {(timing?: Timing) => string} */
const timeCell = (timing) =>
  timing ? `${figure(timing.least)} (+${Math.round((timing.median / timing.least - 1) * 100)}%)` : "";

/** @type {(line: Line, rival: string) => number} */
export const speedup = ({ measured: { timings } }, rival) => timings[rival].least / timings.tenstile.least;

/** @type {(table: Table) => string[][]} */
function comparison({ rival, lines }) {
  const names = [...new Set(lines.flatMap(({ measured }) => Object.keys(measured.timings)))];
  const cells = (line) => [
    ...names.map((name) => timeCell(line.measured.timings[name])),
    `${speedup(line, rival).toFixed(2)}x`,
  ];
  return [[...names.map((name) => `${name}, ms`), `Speed beside ${rival}`], ...lines.map(cells)];
}

/** @type {(table: Table) => string[][]} */
function scaling({ lines }) {
  const growth = (small, large) => `${figure(small)} to ${figure(large)} (${(large / small).toFixed(1)}x)`;
  const cells = ({ measured, enlarged }) => [
    growth(measured.timings.tenstile.least, enlarged.timings.tenstile.least),
    growth(measured.peakBytes / 2 ** 20, enlarged.peakBytes / 2 ** 20),
  ];
  return [["Time, ms", "Peak memory, MiB"], ...lines.map(cells)];
}

/** @type {(table: Table) => string[][]} */
function footprints({ lines }) {
  const cells = ({ measured: { weightBytes, importedBytes, keptBytes, peakBytes } }) => [
    figure(weightBytes / 2 ** 20),
    figure(importedBytes / 2 ** 20),
    ...[keptBytes, peakBytes].map(
      (bytes) => `${figure(bytes / 2 ** 20)} (${(bytes / weightBytes).toFixed(2)}x)`,
    ),
  ];
  return [["Weights, MiB", "Importing, MiB", "Loading and one input, MiB", "Peak, MiB"], ...lines.map(cells)];
}

/** @type {(table: Table) => string[][]} */
function cellsOf(table) {
  if (table.rival) return comparison(table);
  return table.lines[0].enlarged ? scaling(table) : footprints(table);
}

/** @type {(table: Table) => string} */
export function markdownOf(table) {
  const labels = [["Work", "Threads"], ...table.lines.map(({ name, threads }) => [name, `${threads}`])];
  const rows = cellsOf(table).map((row, i) => [...labels[i], ...row]);
  return `### ${table.title}\n\n${tableOf(rows)}\n`;
}

/** @type {() => string} */
export function describeProcessor() {
  const processor = `${cpus()[0].model.trim()}, ${availableParallelism()} cores, ${instructionSets().active}`;
  return `${processor}, load average ${loadavg()[0].toFixed(1)}.`;
}

/** @type {(device: string) => string} */
export function describeMachine(device) {
  const versionOf = (name) =>
    JSON.parse(readFileSync(new URL(`node_modules/${name}/package.json`, import.meta.url), "utf8")).version;
  const peers = PEERS.map((name) => `${name} ${versionOf(name)}`).join(", ");
  return `Device \`${device}\`. ${describeProcessor()} Node ${process.versions.node}, ${peers}.\n`;
}
