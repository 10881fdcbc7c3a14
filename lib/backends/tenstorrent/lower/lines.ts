// Reductions and softmax. A line is the run of tiles that fold together, and one core has all of it.

import type { Expression, Kernel, KernelOf } from "../../../compiler/kernel.js";
import { type Shape, sizeOf, TILE_SIDE } from "../../../ir/shape.js";
import { contiguousView } from "../../../ir/view.js";
import { repeated, together } from "../roofline/vector.js";
import type { AnchorWork } from "../roofline/work.js";
import { changeBody, changeExpression, wrapped } from "./accesses.js";
import { ArgumentList, bitsOfFloat } from "./arguments.js";
import { type Fold, reductionFor, SOFTMAXES } from "./folds.js";
import { isNorm, lowerNorm } from "./norm.js";
import {
  assemble,
  BUFFER,
  type Context,
  type Design,
  exactBuffer,
  type Lowered,
  readerOf,
  spareTiles,
} from "./program.js";
import { streamOf } from "./streams.js";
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
} from "./walk.js";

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

/** A kernel whose anchor folds `prologue`, of `shape`, over `axes`. */
interface Folding {
  readonly kernel: Kernel;
  readonly prologue: Expression;
  readonly shape: Shape;
  readonly axes: readonly number[];
}

export function lowerReduce(
  given: KernelOf<"reduce">,
  context: Context,
  fold: Fold = reductionFor(given.anchor),
): Lowered {
  const { anchor } = given;
  const { grid } = context.info;
  const { kernel, prologue, shape, axes } = wrapLoneRow({ kernel: given, ...anchor });
  const lines = linesOf(shape, axes);
  const walk = spreadWalk(grid, shape, lines.outer, lines.inner);
  const divisor = Math.max(lines.count - anchor.correction, 0);
  const design: Design = {
    reader: readerOf(streamOf(walk, prologue.operands)),
    compute: {
      template: { name: "reduce", variant: fold.name, needsWholeDst: fold.needsWholeDst },
      arguments: lineArguments(walk, lines, REDUCTION_CHUNK_TILES, divisor),
    },
    outputWalk: spreadWalk(grid, kernel.shape, lines.outer),
    circularBuffers: [
      exactBuffer(BUFFER.kept, REDUCTION_CHUNK_TILES),
      exactBuffer(BUFFER.state, fold.stateTiles),
    ],
    work: () => workOfLines(fold, lines, walk),
  };
  return assemble({ ...kernel, anchor: { ...anchor, prologue } }, design, context);
}

export function lowerNormalize(given: KernelOf<"normalize">, context: Context): Lowered {
  const { anchor } = given;
  if (isNorm(anchor.kind)) return lowerNorm(given, anchor.kind, context);
  const { grid } = context.info;
  const folding = { kernel: given, prologue: anchor.prologue, shape: given.shape, axes: [anchor.axis] };
  const { kernel, prologue, shape, axes } = wrapLoneRow(folding);
  const lines = linesOf(shape, axes);
  const walk = spreadWalk(grid, shape, lines.outer, lines.inner);
  const fold = SOFTMAXES[anchor.kind];
  const state = exactBuffer(BUFFER.state, fold.stateTiles);
  const chunkTiles = spareTiles(given, context.info, [state]);
  const fits = turnsOf(lines.inner) <= chunkTiles;
  const sweeps: Loop = { axis: ACROSS, count: fits ? 1 : 2, step: 0 };
  const design: Design = {
    reader: readerOf(
      streamOf(spreadWalk(grid, shape, lines.outer, [sweeps, ...lines.inner]), prologue.operands),
    ),
    compute: {
      template: { name: "softmax", variant: fold.name, needsWholeDst: fold.needsWholeDst },
      arguments: lineArguments(walk, lines, chunkTiles),
    },
    outputWalk: walk,
    circularBuffers: [exactBuffer(BUFFER.kept, chunkTiles), state],
    notes: fits ? [] : [`${anchor.kind} reads its input twice: ${lines.count} elements do not fit in L1`],
    work: () => workOfLines(fold, lines, walk),
  };
  return assemble({ ...kernel, anchor: { ...anchor, prologue } }, design, context);
}

/** A single row that folds, as in decoding, fills a 32nd of each tile. Wrapped, it takes a 32nd of the work. */
function wrapLoneRow(folding: Folding): Folding {
  const { kernel, prologue, shape, axes } = folding;
  const isLoneRow = lengthOf(shape, DOWN) === 1 && axes.includes(shape.length - 1);
  if (!isLoneRow || lengthOf(shape, ACROSS) % TILE_SIDE !== 0) return folding;
  return {
    kernel: changeBody(kernel, wrapped),
    prologue: changeExpression(prologue, wrapped),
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

function workOfLines({ forTile, forLine }: Fold, lines: Lines, walk: Walk): AnchorWork {
  const tiles = walk.shares[0].count;
  const linesAlongRows = lines.positions.at(ACROSS) ? tiles / turnsOf(lines.inner) : 0;
  return { vector: together(repeated(tiles, forTile), repeated(linesAlongRows, forLine)) };
}

function lineArguments(walk: Walk, lines: Lines, chunkTiles: number, divisor = 0): ArgumentList {
  return new ArgumentList(walk)
    .strides(lines.positions)
    .add(turnsOf(lines.inner), chunkTiles, bitsOfFloat(lines.count), bitsOfFloat(divisor));
}
