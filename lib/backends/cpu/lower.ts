import { laneOf } from "../../graph/dtype.js";
import { sizeOf, type TensorType } from "../../graph/shape.js";
import type { Access, Kernel, NormalizeHead } from "../../schedule/kernel.js";
import { type LoweredHead, type LoweredKernel, lastLength, permuteAccess } from "./lowered.js";
import { Program } from "./program.js";
import { lowerReduce } from "./reduce.js";
import { SLOWDOWN } from "./target.js";

/** `addSlot` makes a temporary, for a kernel that takes two passes. */
export function lowerKernel(kernel: Kernel, addSlot: (type: TensorType) => number): LoweredKernel[] {
  const { shape, head, body, output } = kernel;
  if (head?.kind === "reduce") return lowerReduce(kernel, head, addSlot);
  if (head?.kind === "normalize") return [lowerNormalize(kernel, head)];
  const program = new Program();
  const headStep = body.steps.find(({ op }) => op === "head");
  const value = program.append(body, headStep && program.head(headStep.lane));
  return [{ shape, head, program: program.finish(value, output.buffer.dtype), output }];
}

function lowerNormalize(
  { shape, body, output }: Kernel,
  { op, axis, epsilon, input: given }: NormalizeHead,
): LoweredKernel {
  const order = [...[...shape.keys()].filter((other) => other !== axis), axis];
  const reshape = (access: Access): Access =>
    axis === shape.length - 1 ? access : permuteAccess(access, order);
  const [input, program] = [new Program(), new Program()];
  const value = input.append(given, undefined, reshape);
  const { lane } = value;
  program.finish(program.append(body, program.head(lane), reshape), output.buffer.dtype);
  const head = {
    kind: "normalize",
    op,
    lane,
    length: shape[axis],
    epsilon,
    input: input.finish(value, lane),
  } as const;
  return { shape, head, program, output: reshape(output) };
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
