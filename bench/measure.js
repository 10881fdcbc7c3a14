// Measures one row and sends the figures to its parent. Each row has a process of its own, so that it inherits
// no heap, pool or thread from another.
import { setTimeout as sleep } from "node:timers/promises";
import { ROWS } from "./rows/index.js";

/**
 * @typedef {{ device: string, threads: number, scale: number }} Settings
 * `scale` multiplies the size of the work.
 *
 * @typedef {object} Contender
 * @property {string} name Of several with one name, the quickest is reported.
 * @property {() => unknown} run Gives, or promises, a result that JavaScript can read.
 * @property {(result: any) => void} [check] In place of the row's.
 *
 * @typedef {object} Row
 * @property {string} name
 * @property {(settings: Settings) => Promise<{ contenders: Contender[], check: (result: any) => void }>} prepare
 *
 * @typedef {{ least: number, median: number }} Timing In milliseconds.
 * @typedef {{ timings: Record<string, Timing>, peakBytes: number }} Measurement
 */

// Contenders take turns, so that a change in the machine's speed reaches them all.
const ROUNDS = 7;
const TURN_MS = 120;
// Long enough for the last contender's threads to stop spinning.
const REST_MS = 60;

/** @type {(contender: Contender, check: (result: any) => void) => Promise<number[]>} */
async function takeTurn(contender, check) {
  const times = [];
  let result;
  for (const end = performance.now() + TURN_MS; performance.now() < end; ) {
    const start = performance.now();
    result = await contender.run();
    times.push(performance.now() - start);
  }
  try {
    (contender.check ?? check)(result);
  } catch (cause) {
    throw new Error(`${contender.name} gave a wrong result`, { cause });
  }
  return times;
}

/** @type {(row: Row, settings: Settings) => Promise<Measurement>} */
async function measure(row, settings) {
  const restingBytes = process.memoryUsage.rss();
  const { contenders, check } = await row.prepare(settings);
  const times = contenders.map(() => []);
  for (const contender of contenders) await takeTurn(contender, check);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, contender] of contenders.entries()) {
      if (settings.threads > 1) await sleep(REST_MS);
      times[index] = times[index].concat(await takeTurn(contender, check));
    }
  }
  const timings = {};
  for (const [index, { name }] of contenders.entries()) {
    const sorted = Float64Array.from(times[index]).sort();
    if (timings[name]?.least < sorted[0]) continue;
    timings[name] = { least: sorted[0], median: sorted[sorted.length >> 1] };
  }
  return { timings, peakBytes: process.resourceUsage().maxRSS * 1024 - restingBytes };
}

const { name, settings } = JSON.parse(process.argv[2]);
const row = ROWS.find((candidate) => candidate.name === name);
process.send(await measure(row, settings), () => process.exit());
