// Reductions and normalizations. A line is the run of tiles that fold together, and one core has all of it.
import { type Shape, sizeOf, TILE_SIDE } from "../../../graph/shape.js";
import { contiguousView } from "../../../graph/view.js";
import type { Expression, Kernel, NormalizeHead, ReduceHead } from "../../../schedule/kernel.js";
import { ArgumentList, bitsOfFloat } from "../arguments.js";
import { bytesReadFor } from "../model/traffic.js";
import type { HeadWork } from "../model/work.js";
import {
  assemble,
  BUFFER,
  type Context,
  type Design,
  exactBuffer,
  type Lowered,
  spareTiles,
} from "../program.js";
import {
  ACROSS,
  axesOf,
  DOWN,
  type Loop,
  lengthOf,
  loopsOver,
  spreadWalk,
  turnsOf,
  type Walk,
} from "../walk.js";
import { changeBody, changeExpression, wrapped } from "./accesses.js";
import { type Fold, NORMALIZATIONS, reductionFor } from "./folds.js";

/** A reduction has no use for a chunk once it is folded, so it keeps little. */
const REDUCTION_CHUNK_TILES = 32;

interface Lines {
  /** The loops over the lines, and those along one. */
  readonly outer: readonly Loop[];
  readonly inner: readonly Loop[];
  /** How many elements fold together, and the strides of an element's position among them. */
  readonly count: number;
  readonly positions: readonly number[];
}

/** A kernel whose head folds `input`, of `shape`, over `axes`. */
interface Folding {
  readonly kernel: Kernel;
  readonly input: Expression;
  readonly shape: Shape;
  readonly axes: readonly number[];
}

export function lowerReduce(
  given: Kernel,
  head: ReduceHead,
  context: Context,
  fold: Fold = reductionFor(head),
): Lowered {
  const { grid } = context.info;
  const { kernel, input, shape, axes } = wrapLoneRow({ kernel: given, ...head });
  const lines = linesOf(shape, axes);
  const walk = spreadWalk(grid, shape, lines.outer, lines.inner);
  const divisor = Math.max(lines.count - head.correction, 0);
  const design: Design = {
    reader: readerOf(input, walk),
    compute: {
      template: { name: "reduce", variant: fold.name, needsWholeDst: fold.needsWholeDst },
      arguments: lineArguments(walk, lines, REDUCTION_CHUNK_TILES, divisor),
    },
    outputWalk: spreadWalk(grid, kernel.shape, lines.outer),
    circularBuffers: [
      exactBuffer(BUFFER.kept, REDUCTION_CHUNK_TILES),
      exactBuffer(BUFFER.state, fold.stateTiles),
    ],
    work: () => workOfLines(fold, input, lines, walk, 1),
  };
  return assemble({ ...kernel, head }, design, context);
}

export function lowerNormalize(given: Kernel, head: NormalizeHead, context: Context): Lowered {
  const { grid } = context.info;
  const folding = { kernel: given, input: head.input, shape: given.shape, axes: [head.axis] };
  const { kernel, input, shape, axes } = wrapLoneRow(folding);
  const lines = linesOf(shape, axes);
  const walk = spreadWalk(grid, shape, lines.outer, lines.inner);
  const fold = NORMALIZATIONS[head.op];
  const state = exactBuffer(BUFFER.state, fold.stateTiles);
  const chunkTiles = spareTiles(given, context.info, [state]);
  const fits = turnsOf(lines.inner) <= chunkTiles;
  const passes: Loop = { axis: ACROSS, count: fits ? 1 : 2, step: 0 };
  const design: Design = {
    reader: readerOf(input, spreadWalk(grid, shape, lines.outer, [passes, ...lines.inner])),
    compute: {
      template: { name: "normalize", variant: fold.name, needsWholeDst: fold.needsWholeDst },
      arguments: lineArguments(walk, lines, chunkTiles, Math.sqrt(head.epsilon)),
    },
    outputWalk: walk,
    circularBuffers: [exactBuffer(BUFFER.kept, chunkTiles), state],
    notes: fits ? [] : [`${head.op} reads its input twice: ${lines.count} elements do not fit in L1`],
    work: () => workOfLines(fold, input, lines, walk, passes.count),
  };
  return assemble({ ...kernel, head }, design, context);
}

/** A single row that folds, as in decoding, fills a 32nd of each tile. Wrapped, it takes a 32nd of the work. */
function wrapLoneRow(folding: Folding): Folding {
  const { kernel, input, shape, axes } = folding;
  const isLoneRow = lengthOf(shape, DOWN) === 1 && axes.includes(shape.length - 1);
  if (!isLoneRow || lengthOf(shape, ACROSS) % TILE_SIDE !== 0) return folding;
  return {
    kernel: changeBody(kernel, wrapped),
    input: changeExpression(input, wrapped),
    shape: wrapped(contiguousView(shape)).shape,
    axes: [...axes, shape.length],
  };
}

function linesOf(shape: Shape, axes: readonly number[]): Lines {
  const lengths = shape.map((length, axis) => (axes.includes(axis) ? length : 1));
  const folds = (axis: number): boolean => (lengths.at(axis) ?? 1) > 1;
  const kept = axesOf(shape).filter((axis) => !folds(axis));
  return {
    outer: loopsOver(shape, kept),
    inner: loopsOver(shape, axesOf(shape).filter(folds)),
    count: sizeOf(lengths),
    positions: lengths.map((length, axis) => (length > 1 ? sizeOf(lengths.slice(axis + 1)) : 0)),
  };
}

function workOfLines(
  { instructions: [forTile, forLine] }: Fold,
  input: Expression,
  lines: Lines,
  walk: Walk,
  passes: number,
): HeadWork {
  const tiles = walk.shares[0].count;
  const linesAlongRows = lines.positions.at(ACROSS) ? tiles / turnsOf(lines.inner) : 0;
  return {
    readBytes: passes * bytesReadFor(input),
    inputTiles: passes * tiles,
    vectorInstructions: tiles * forTile + linesAlongRows * forLine,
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
