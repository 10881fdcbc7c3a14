// npm run bench:onnx -- FOLDER [filters] [--threads N] [--device NAME] [--write]
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { program } from "commander";
import { openDevice } from "../../dist/index.js";
import { loadEmbedder } from "../../dist/models/index.js";
import * as ours from "../../dist/onnx/index.js";
import { tableOf, writeFigures } from "../../scripts/figures.js";
import { installMissingPeers } from "../peers.js";
import { describeMachine } from "../report.js";
import { FURTHER_WORKS, WORKS } from "./works.js";

/** Long enough for the last contender's threads to stop spinning. */
const REST_MS = 60;
const LEAST_TURN_MS = 200;
/** Of the largest result. A card's matrix unit keeps about ten bits. */
const MOST_ERROR = { cpu: 1e-4, card: 2e-2 };

program
  .name("npm run bench:onnx --")
  .argument("<folder>", "that scripts/export-onnx-models.py has filled")
  .argument("[filters...]", "run only the rows whose names contain one of these")
  .option("--threads <counts...>", "the numbers of threads", [...new Set([1, availableParallelism()])])
  .option("--rounds <count>", "the turns that each takes; with 0 it only compares results", Number, 12)
  .option("--device <name>", "where tenstile runs, with no fallback to the CPU", "cpu")
  .option("--write", "put the figures in docs/performance.md")
  .parse();
const { threads: counts, rounds, device: deviceName, write } = program.opts();
const [folder, ...filters] = program.args;
installMissingPeers();
const { default: theirs } = await import("onnxruntime-node");
const isWanted = (/** @type {string} */ name) =>
  filters.length === 0 || filters.some((each) => name.includes(each));

/** Each one's least time, in turns. @type {(runs: ((turn: number) => Promise<unknown>)[]) => Promise<number[]>} */
async function leastTimes(runs) {
  const least = runs.map(() => Infinity);
  const turns = runs.map(() => 1);
  for (let round = 0; round < rounds; round++) {
    for (const [i, run] of runs.entries()) {
      await sleep(REST_MS);
      for (const end = performance.now() + LEAST_TURN_MS; performance.now() < end; ) {
        const start = performance.now();
        await run(turns[i]++);
        least[i] = Math.min(least[i], performance.now() - start);
      }
    }
  }
  return least;
}

/** @type {(name: string, work: import("./works.js").Work, threads: number) => Promise<[string[], number]>} */
async function compare(name, work, threads) {
  const device = await openDevice(deviceName, { threads, strict: true });
  const sessions = [];
  const runs = [];
  for (const [{ InferenceSession, Tensor }, options] of [
    [ours, { device }],
    [
      theirs,
      {
        intraOpNumThreads: threads,
        interOpNumThreads: 1,
        graphOptimizationLevel: "all",
        logSeverityLevel: 3,
      },
    ],
  ]) {
    const open = async (/** @type {string} */ path) =>
      sessions[sessions.push(await InferenceSession.create(join(folder, path), options)) - 1];
    runs.push(await work({ open, Tensor }));
  }
  const [found, wanted] = [await runs[0](0), await runs[1](0)];
  const largest = (/** @type {(x: number, i: number) => number} */ size) =>
    wanted.reduce((most, x, i) => Math.max(most, Math.abs(size(x, i))), 0);
  const error = largest((x, i) => x - found[i]) / largest((x) => x);
  if (!(error < MOST_ERROR[deviceName === "cpu" ? "cpu" : "card"]))
    program.error(`${name} is off by ${error}`);

  const times = await leastTimes(runs);
  for (const session of sessions) await session.release();
  await device.close();
  const cells = [
    ...times.map((time) => time.toFixed(time < 100 ? 1 : 0)),
    `${(times[1] / times[0]).toFixed(2)}x`,
  ];
  return [
    [name, `${threads}`, ...(rounds > 0 ? cells : ["", "", ""]), error.toExponential(0)],
    times[1] / times[0],
  ];
}

/** Sequences of one length, so that neither pads. @type {(threads: number) => Promise<string>} */
async function besideOurOwn(threads) {
  const device = await openDevice(deviceName, { threads });
  const model = await loadEmbedder("sentence-transformers/all-MiniLM-L6-v2", { device });
  const open = (/** @type {string} */ path) => ours.InferenceSession.create(join(folder, path), { device });
  const imported = await WORKS["MiniLM, 8 x 64"]({ open, Tensor: ours.Tensor });
  const sequences = new Array(8).fill({ ids: Array.from({ length: 64 }, (_, i) => 1000 + i) });
  const [asOnnx, asOwn] = await leastTimes([imported, () => model.encode(sequences)]);
  await model.close().then(() => device.close());
  return `MiniLM takes ${(asOnnx / asOwn).toFixed(2)} times as long as through \`loadEmbedder\``;
}

const rows = [
  ["Work", "Threads", "tenstile, ms", "onnxruntime-node, ms", "Speed beside it", "Largest difference"],
];
const notes = [];
for (const threads of counts.map(Number)) {
  const ratios = [];
  for (const [name, work] of Object.entries({ ...WORKS, ...FURTHER_WORKS }).filter(([each]) =>
    isWanted(each),
  )) {
    const [row, ratio] = await compare(name, work, threads);
    if (name in WORKS) ratios.push(ratio);
    console.error(rows[rows.push(row) - 1].join(" | "));
  }
  if (rounds === 0 || filters.length > 0) continue;
  const mean = ratios.reduce((a, b) => a * b) ** (1 / ratios.length);
  const count = `${threads} thread${threads > 1 ? "s" : ""}`;
  notes.push(
    `On ${count} the first six have a geometric mean of ${mean.toFixed(2)}x, and ${await besideOurOwn(threads)}.`,
  );
}
const figures = [describeMachine(deviceName), tableOf(rows), "", ...notes].join("\n");
console.log(write ? figures : notes.join("\n"));
if (write) writeFigures("performance.md", "npm run bench:onnx", figures);
