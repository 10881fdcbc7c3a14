import type { Target } from "../graph/target.js";
import { expressionsOf, type Kernel, readsOf } from "./kernel.js";

/** Whether the device can hold everything that a kernel touches. If not, the CPU runs it. */
export function runsOnDevice(kernel: Kernel, target: Target): boolean {
  return (
    [kernel.output, ...readsOf(kernel)].every(({ buffer }) => target.holds(buffer.dtype)) &&
    expressionsOf(kernel).every(({ steps }) => steps.every(({ lane }) => target.holds(lane)))
  );
}
