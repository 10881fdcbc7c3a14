import type { Kernel } from "../../schedule/kernel.js";
import type { AddSlot, LoweredKernel } from "./lowered.js";
import { lowerNormalize } from "./normalize.js";
import { Program } from "./program.js";
import { lowerReduce } from "./reduce.js";

export function lowerKernel(kernel: Kernel, addSlot: AddSlot): LoweredKernel[] {
  const { shape, head, body, output } = kernel;
  if (head?.kind === "reduce") return lowerReduce(kernel, head, addSlot);
  if (head?.kind === "normalize") return lowerNormalize(kernel, head, addSlot);
  const program = new Program();
  const headStep = body.steps.find(({ op }) => op === "head");
  const value = program.append(body, headStep && program.head(headStep.lane));
  return [{ shape, head, program: program.finish(value, output.buffer.dtype), output }];
}
