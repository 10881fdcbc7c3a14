// Kernels with no head.
import { TILE_SIDE } from "../../../graph/shape.js";
import { type Access, type Kernel, readsOf } from "../../../schedule/kernel.js";
import { ArgumentList } from "../arguments.js";
import { bytesReadFor } from "../model/traffic.js";
import { assemble, BUFFER, type Context, type Design, type Lowered } from "../program.js";
import { axesOf, loopsOver, spreadWalk } from "../walk.js";
import { changeBody, wrapped } from "./accesses.js";

export function lowerElementwise(given: Kernel, context: Context): Lowered {
  const kernel = wrapVector(given);
  const { shape, body } = kernel;
  const walk = spreadWalk(context.info.grid, shape, loopsOver(shape, axesOf(shape)));
  const copies = isCopy(kernel);
  const operands = new ArgumentList(walk).operands(copies ? BUFFER.output : 0, body.operands);
  const reader = { file: "dataflow/reader.cpp", arguments: operands.forDataflow() };
  const design: Design = { reader, outputWalk: walk, work: () => ({ readBytes: bytesReadFor(body) }) };
  if (copies) return assemble(kernel, design, context);
  const compute = { template: { name: "elementwise" } as const, arguments: new ArgumentList(walk) };
  return assemble(kernel, { ...design, compute }, context);
}

function isCopy({ body: { steps, operands }, output }: Kernel): boolean {
  return steps.length === 1 && steps[0].op === "load" && operands[0].buffer.dtype === output.buffer.dtype;
}

/** Walks a vector in rows of 32, as it is stored. A short last row may run on only into padding. */
function wrapVector(kernel: Kernel): Kernel {
  const [length] = kernel.shape;
  if (kernel.shape.length !== 1 || length <= TILE_SIDE) return kernel;
  const mayRunOn = ({ buffer, view, lookup }: Access): boolean => {
    const isWhole = buffer.shape.length === 1 && buffer.shape[0] === length && view.strides[0] === 1;
    return !lookup && (isWhole || view.strides[0] === 0);
  };
  const wraps = length % TILE_SIDE === 0 || [kernel.output, ...readsOf(kernel)].every(mayRunOn);
  return wraps ? changeBody(kernel, wrapped) : kernel;
}
