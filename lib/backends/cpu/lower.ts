import { laneOf } from "../../graph/dtype.js";
import { sizeOf, type TensorType } from "../../graph/shape.js";
import type { Kernel } from "../../schedule/kernel.js";
import { type LoweredHead, type LoweredKernel, lastLength } from "./lowered.js";
import { lowerNormalize } from "./normalize.js";
import { Program } from "./program.js";
import { lowerReduce } from "./reduce.js";
import { SLOWDOWN } from "./target.js";

/** `addSlot` makes a temporary, for a kernel that takes several passes. */
export function lowerKernel(kernel: Kernel, addSlot: (type: TensorType) => number): LoweredKernel[] {
  const { shape, head, body, output } = kernel;
  if (head?.kind === "reduce") return lowerReduce(kernel, head, addSlot);
  if (head?.kind === "normalize") return lowerNormalize(kernel, head, addSlot);
  const program = new Program();
  const headStep = body.steps.find(({ op }) => op === "head");
  const value = program.append(body, headStep && program.head(headStep.lane));
  return [{ shape, head, program: program.finish(value, output.buffer.dtype), output }];
}

const KERNEL_OVERHEAD = 10_000;
const NORMALIZING = 10;
/** An element may lie far from the last, or on a page that has not been touched yet. */
const REACHING = 8;

/** Roughly how long a kernel takes on one thread, in the units of the target's costs. */
export function costOfKernel({ shape, head, program }: LoweredKernel): number {
  return KERNEL_OVERHEAD + sizeOf(shape) * (REACHING + program.cost + (head ? costOfHead(head) : 0));
}

function costOfHead(head: LoweredHead): number {
  switch (head.kind) {
    case "reduce":
      return head.sides[1] * (REACHING + head.input.cost);
    case "normalize":
      return head.input.cost + NORMALIZING * SLOWDOWN[head.lane];
    case "matmul":
      return lastLength(head.a) * SLOWDOWN[laneOf(head.a.buffer.dtype)];
    case "attention":
      return sizeOf(head.k.view.shape.slice(-2)) + NORMALIZING;
    default:
      return 0;
  }
}
