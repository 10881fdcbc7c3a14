// The addon's side of the CPU path. native/cpu/plan/ reads what lib/backends/cpu/encode.ts writes.
import { callAddon, runJob } from "./addon.js";
import { tidyLater } from "./memory.js";

export type HostBytes = ArrayBuffer | Uint8Array;

interface PlanAddon {
  runPlan(
    words: Float64Array,
    buffers: readonly HostBytes[],
    threads: number,
    atOnce: boolean,
  ): Promise<void>;
}

/** Runs a plan off the event loop. */
export async function runPlan(
  words: Float64Array,
  buffers: readonly HostBytes[],
  threads: number,
): Promise<void> {
  // The job keeps its buffers alive through this array.
  const own = [...buffers];
  await runJob((part: PlanAddon) => part.runPlan(words, own, threads, false));
  tidyLater();
}

/** Runs a plan on this thread, which counts as one of `threads`. */
export function runPlanAtOnce(words: Float64Array, buffers: readonly HostBytes[], threads = 1): void {
  callAddon((part: PlanAddon) => part.runPlan(words, buffers, threads, true));
}
