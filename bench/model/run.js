// Models the time of whole networks on a card. docs/device-performance.md has the method.

import { parseArgs } from "node:util";
import { explain } from "../../dist/index.js";
import { tableOf, writeFigures } from "../../scripts/figures.js";
import { openIdleCard } from "./idle-card.js";
import { modelSplits, SPLITS } from "./split.js";
import { WORKS } from "./works.js";

/** @typedef {import("../../dist/runtime/explain.js").ExplainedKernel} Kernel */

/** As many again come first, since V8 takes about that long to compile what a step runs. */
const HOST_ROUNDS = 1000;
const SUMMARY_CHARACTERS = 110;

const { values: options, positionals: filters } = parseArgs({
  allowPositionals: true,
  options: {
    chip: { type: "string", multiple: true, default: ["wormhole", "blackhole"] },
    profile: { type: "boolean" },
    write: { type: "boolean" },
  },
});

/** @type {(seconds: number) => number} */
const microseconds = (seconds) => Math.round(seconds * 1e6);
/** @type {(kernels: Kernel[]) => number} */
const secondsOf = (kernels) => kernels.reduce((sum, { model }) => sum + model.leastSeconds, 0);

/**
 * What it takes Node to ask for a step and read its result: the median time, and the means of the process's CPU time,
 * the launches and what is sent.
 */
async function hostWork(step, device, sent) {
  for (let round = 0; round < HOST_ROUNDS; round++) await step().take();
  const totals = () => {
    const { user, system } = process.cpuUsage();
    return { ...sent, launches: device.stats().launches, cpuSeconds: (user + system) / 1e6 };
  };
  const [before, times] = [totals(), new Float64Array(HOST_ROUNDS)];
  for (let round = 0; round < HOST_ROUNDS; round++) {
    const start = performance.now();
    await step().take();
    times[round] = (performance.now() - start) / 1000;
  }
  const means = Object.entries(totals()).map(([name, total]) => [name, (total - before[name]) / HOST_ROUNDS]);
  return { ...Object.fromEntries(means), seconds: times.sort()[HOST_ROUNDS / 2] };
}

/** Kernels that are alike share a row, and the dearest come first. @type {(kernels: Kernel[]) => string} */
function profileOf(kernels) {
  const alike = new Map();
  for (const kernel of kernels) {
    const key = `${kernel.summary} ${kernel.model.leastSeconds}`;
    alike.set(key, [...(alike.get(key) ?? []), kernel]);
  }
  const rows = [...alike.values()]
    .sort((a, b) => secondsOf(b) - secondsOf(a))
    .map((group) => {
      const [{ summary, model }] = group;
      const shown =
        summary.length > SUMMARY_CHARACTERS ? `${summary.slice(0, 70)}...${summary.slice(-37)}` : summary;
      return [
        microseconds(secondsOf(group)),
        group.length,
        model.limit,
        ...Object.values(model.seconds).map(microseconds),
        shown,
      ];
    });
  return tableOf([
    ["µs in all", "Kernels", "Limit", ...Object.keys(kernels[0].model.seconds), "Kernel"],
    ...rows,
  ]);
}

async function rowFor({ name, published, prepare }, chip) {
  const { device, sent } = await openIdleCard(chip);
  const step = await prepare(device);
  const result = step();
  const { kernels } = await explain(result);
  await result.take();
  const host = await hostWork(step, device, sent);
  await device.close();
  if (options.profile) console.log(`\n${name}, on ${chip}: modelled µs\n\n${profileOf(kernels)}`);
  const total = (1000 * (secondsOf(kernels) + host.seconds)).toFixed(2);
  const peer = chip === "wormhole" ? (published ?? "") : "";
  return [
    name,
    chip,
    total,
    peer,
    host.launches,
    microseconds(host.seconds),
    microseconds(host.cpuSeconds),
    host.messages,
    (host.bytes / 1024).toFixed(1),
  ];
}

const rows = [
  [
    "Work",
    "Chip",
    "Modelled, ms",
    "TT-NN publishes",
    "Launches",
    "Host, µs",
    "Its CPU time, µs",
    "Messages",
    "Sent, KiB",
  ],
];
const isWanted = ({ name }) => filters.every((filter) => name.includes(filter));
for (const work of WORKS.filter(isWanted)) {
  for (const chip of options.chip) rows.push(await rowFor(work, chip));
}
const splits = SPLITS.filter(isWanted);
for (const [page, figures] of [
  ["device-performance.md", rows.length > 1 && tableOf(rows)],
  ["scaling.md", splits.length > 0 && (await modelSplits(splits))],
]) {
  if (figures) console.log(`\n${figures}`);
  if (figures && options.write) writeFigures(page, "npm run bench:model", figures);
}
