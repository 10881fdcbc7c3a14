import type { TensorType } from "../../graph/shape.js";
import type { Kernel } from "../../schedule/kernel.js";
import type { LoweredKernel } from "./lowered.js";
import { lowerNormalize } from "./normalize.js";
import { Program } from "./program.js";
import { lowerReduce } from "./reduce.js";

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
