// The addon's side of the CPU path. native/cpu/plan/ reads what lib/backends/cpu/encode.ts writes.
import { TenstileError } from "../errors.js";
import { callAddon, runJob } from "./addon.js";
import { tidyLater } from "./memory.js";

export type HostBytes = ArrayBuffer | Uint8Array;

interface PlanAddon {
  instructionNames(): string[];
  foldNames(): string[];
  runPlan(
    words: Float64Array,
    buffers: readonly HostBytes[],
    threads: number,
    atOnce: boolean,
  ): Promise<void>;
}

/** Where a name is listed twice, the later entry is the faster. */
function numbering(list: (part: PlanAddon) => string[]): (name: string) => number {
  let numbers: Map<string, number> | undefined;
  return (name) => {
    numbers ??= new Map(callAddon(list).map((listed, number) => [listed, number]));
    const number = numbers.get(name);
    if (number === undefined) throw new TenstileError("INTERNAL", `The CPU path has no ${name}`);
    return number;
  };
}

export const instructionNumber: (name: string) => number = numbering((part) => part.instructionNames());
export const foldNumber: (name: string) => number = numbering((part) => part.foldNames());

/** Runs a plan off the event loop. */
export async function runPlan(
  words: Float64Array,
  buffers: readonly HostBytes[],
  threads: number,
): Promise<void> {
  await runJob((part: PlanAddon) => part.runPlan(words, buffers, threads, false));
  tidyLater();
}

/** Runs a plan on this thread, which counts as one of `threads`. */
export function runPlanAtOnce(words: Float64Array, buffers: readonly HostBytes[], threads = 1): void {
  callAddon((part: PlanAddon) => part.runPlan(words, buffers, threads, true));
}
