import { setTimeout as sleep } from "node:timers/promises";

const MOST_GROWTH = 0.1;

/** @param {number[]} values @param {number} share */
export function quantile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.floor(share * (values.length - 1))];
}

/** The median of resident memory in each quarter of the run, in MB. @param {number} end */
export async function watchMemory(end, server) {
  const samples = [];
  for (; Date.now() < end; await sleep(1000))
    samples.push((await server.metric("process_resident_memory_bytes")) / 1e6);
  const quarter = samples.length / 4;
  return [0, 1, 2, 3].map((i) => Math.round(quantile(samples.slice(i * quarter, (i + 1) * quarter), 0.5)));
}

/** The first quarter is the warm-up. @param {number[]} quarters */
export const isFlat = (quarters) => quarters[3] <= quarters[1] * (1 + MOST_GROWTH);
