// Reductions and normalizations. A line is the run of tiles that fold together, and one core has all of it.
import type { Lane } from "../../../graph/dtype.js";
import type { NormalizeOp, ReduceOp } from "../../../graph/ops.js";
import { type Shape, sizeOf } from "../../../graph/shape.js";
import type { Expression, Kernel, NormalizeHead, ReduceHead } from "../../../schedule/kernel.js";
import { ArgumentList, bitsOfFloat } from "../arguments.js";
import {
  assemble,
  BUFFER,
  type Context,
  type Design,
  exactBuffer,
  type Lowered,
  STATE_TILES,
  spareTiles,
} from "../program.js";
import { ACROSS, axesOf, type Loop, loopsOver, spreadWalk, turnsOf, type Walk } from "../walk.js";

/** A reduction has no use for a chunk once it is folded, so it keeps little. */
const REDUCTION_CHUNK_TILES = 32;
const STATE = exactBuffer(BUFFER.state, STATE_TILES);

/** The folds of kernels/compute/reduce.h, given the name of the lane there. */
const REDUCTIONS: Record<ReduceOp, (lane: string) => string> = {
  sum: (lane) => `Total<Plus<${lane}>>`,
  prod: (lane) => `Total<Times<${lane}>>`,
  max: (lane) => `Total<Larger<${lane}>>`,
  min: (lane) => `Total<Smaller<${lane}>>`,
  argmax: (lane) => `ArgMax<${lane}>`,
  mean: () => "Mean",
  var: () => "Variance",
  std: () => "Deviation",
};

const NORMALIZATIONS: Record<NormalizeOp, string> = {
  softmax: "Softmax",
  logSoftmax: "LogSoftmax",
  layerNorm: "LayerNorm",
  rmsNorm: "RmsNorm",
};

interface Lines {
  /** The loops over the lines, and those along one. */
  readonly outer: readonly Loop[];
  readonly inner: readonly Loop[];
  /** How many elements fold together, and the strides of an element's position among them. */
  readonly count: number;
  readonly positions: readonly number[];
}

export function lowerReduce(
  kernel: Kernel,
  head: ReduceHead,
  context: Context,
  notes: string[] = [],
): Lowered {
  const { grid } = context.info;
  const lines = linesOf(head.shape, head.axes);
  const walk = spreadWalk(grid, head.shape, lines.outer, lines.inner);
  const divisor = Math.max(lines.count - head.correction, 0);
  const fold = REDUCTIONS[head.op](laneName(head.input.steps[head.input.steps.length - 1].lane));
  const design: Design = {
    reader: readerOf(head.input, walk),
    compute: {
      template: { name: "reduce", fold },
      arguments: lineArguments(walk, lines, REDUCTION_CHUNK_TILES, divisor),
    },
    outputWalk: spreadWalk(grid, kernel.shape, lines.outer),
    circularBuffers: [exactBuffer(BUFFER.kept, REDUCTION_CHUNK_TILES), STATE],
    notes,
  };
  return assemble(kernel, design, context);
}

export function lowerNormalize(kernel: Kernel, head: NormalizeHead, context: Context): Lowered {
  const { grid } = context.info;
  const lines = linesOf(kernel.shape, [head.axis]);
  const walk = spreadWalk(grid, kernel.shape, lines.outer, lines.inner);
  const chunkTiles = spareTiles(kernel, context.info, [STATE]);
  const fits = turnsOf(lines.inner) <= chunkTiles;
  const passes: Loop = { axis: ACROSS, count: fits ? 1 : 2, step: 0 };
  const design: Design = {
    reader: readerOf(head.input, spreadWalk(grid, kernel.shape, lines.outer, [passes, ...lines.inner])),
    compute: {
      template: { name: "normalize", fold: NORMALIZATIONS[head.op] },
      arguments: lineArguments(walk, lines, chunkTiles, head.epsilon),
    },
    outputWalk: walk,
    circularBuffers: [exactBuffer(BUFFER.kept, chunkTiles), STATE],
    notes: fits ? [] : [`${head.op} reads its input twice: ${lines.count} elements do not fit in L1`],
  };
  return assemble(kernel, design, context);
}

function laneName(lane: Lane): string {
  return lane === "bool" ? "I32" : lane.toUpperCase();
}

function linesOf(shape: Shape, axes: readonly number[]): Lines {
  const lengths = shape.map((length, axis) => (axes.includes(axis) ? length : 1));
  const folds = (axis: number): boolean => (lengths.at(axis) ?? 1) > 1;
  return {
    outer: loopsOver(
      shape,
      axesOf(shape).filter((axis) => !folds(axis)),
    ),
    inner: loopsOver(shape, axesOf(shape).filter(folds)),
    count: sizeOf(lengths),
    positions: lengths.map((length, axis) => (length > 1 ? sizeOf(lengths.slice(axis + 1)) : 0)),
  };
}

function readerOf(input: Expression, walk: Walk): Design["reader"] {
  return {
    file: "dataflow/reader.cpp",
    arguments: new ArgumentList(walk).operands(0, input.operands).forDataflow(),
  };
}

function lineArguments(walk: Walk, lines: Lines, chunkTiles: number, constant: number): ArgumentList {
  return new ArgumentList(walk)
    .strides(lines.positions)
    .add(turnsOf(lines.inner), chunkTiles, bitsOfFloat(lines.count), bitsOfFloat(constant));
}
