// Kernels with no anchor.

import { type Access, type Kernel, readsOf } from "../../../compiler/kernel.js";
import { TILE_SIDE } from "../../../ir/shape.js";
import { changeBody, wrapped } from "./accesses.js";
import { ArgumentList } from "./arguments.js";
import { assemble, BUFFER, type Context, type Design, type Lowered, readerOf } from "./program.js";
import { reordersPages, streamOf } from "./streams.js";
import { axesOf, type Loop, loopsOver, spreadWalk } from "./walk.js";

const SHORTEST_RUN = 16;

export function lowerElementwise(given: Kernel, context: Context): Lowered {
  const kernel = wrapVector(given);
  const { shape, body } = kernel;
  const walk = spreadWalk(context.info.grid, shape, withLongRuns(loopsOver(shape, axesOf(shape))));
  const copies = isCopy(kernel);
  const stream = streamOf(
    walk,
    body.operands,
    copies ? { firstBuffer: BUFFER.output, repeatsHere: true, keepsFormat: reordersPages(kernel) } : {},
  );
  const design: Design = { reader: readerOf(stream), outputWalk: walk, work: () => ({}) };
  if (copies) return assemble(kernel, design, context);
  const compute = { template: { name: "elementwise" } as const, arguments: new ArgumentList(walk) };
  return assemble(kernel, { ...design, compute }, context);
}

/** Addresses are worked out for each run of the innermost loop, so a short one gives way to the longest. */
function withLongRuns(loops: readonly Loop[]): readonly Loop[] {
  const longest = loops.reduce((best, loop) => (loop.count >= best.count ? loop : best));
  return loops[loops.length - 1].count >= SHORTEST_RUN
    ? loops
    : [...loops.filter((loop) => loop !== longest), longest];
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
