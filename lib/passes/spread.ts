// On a card one core folds all the tiles that give one tile of results. Where that would leave most of the grid idle, a
// long reduction becomes two: of many parts side by side, and then of their results.
import { laneOf } from "../graph/dtype.js";
import { isHead, makeNode, type Node, type NodeOf, naturalShape } from "../graph/node.js";
import type { ReduceOp } from "../graph/ops.js";
import { MAX_RANK, roundUpToTile, type Shape, sameShape, sizeOf, TILE_SIDE } from "../graph/shape.js";
import type { Target } from "../graph/target.js";
import { contiguousView } from "../graph/view.js";
import { apply, cast, padded, viewed } from "./nodes.js";
import { definePass, type Pass } from "./rewrite.js";

/** A shorter line is folded in less time than another launch would take. */
const FEWEST_TILES = 256;
const MOST_LINES = 8;
/** The cores of the smallest whole grid. */
const MOST_PARTS = 64;
/** This many parts that need no padding are better than more that need a padded copy. */
const ENOUGH_EVEN_PARTS = 16;
/** In elements. A fused or broadcast input may be far larger than anything that is in memory. */
const LARGEST_COPY = 2 ** 26;

/** What changes no result. A variance has no such value, and stays on one core. */
const FILLERS: Readonly<Partial<Record<ReduceOp, number>>> = {
  sum: 0,
  mean: 0,
  prod: 1,
  max: -Infinity,
  min: Infinity,
  argmax: -Infinity,
};

type Reduce = NodeOf<"reduce">;

export const spreadReductions = (target: Target): Pass =>
  definePass("spreadReductions", {
    reduce(node) {
      const [{ dtype, shape }] = node.inputs;
      const filler = FILLERS[node.kind];
      if (filler === undefined || !target.holds(dtype) || shape.length === MAX_RANK) return undefined;
      // One part of a product may overflow where another underflows.
      if (node.kind === "prod" && laneOf(dtype) === "f32") return undefined;
      const tiles = shape.map((length, axis) => Math.ceil(length / stepAlong(node, axis)));
      const line = sizeOf(node.axes.map((axis) => tiles[axis]));
      if (line < FEWEST_TILES || sizeOf(tiles) / line > MOST_LINES) return undefined;
      return node.kind === "argmax" ? inWholeTiles(node, filler) : inParts(node, tiles, filler);
    },
  });

function isLoneRow({ inputs: [{ shape }], axes }: Reduce): boolean {
  return (shape.at(-2) ?? 1) === 1 && axes.includes(shape.length - 1);
}

/** How many elements of an axis a tile holds. A lone row of whole tiles is wrapped, and fills each. */
function stepAlong(node: Reduce, axis: number): number {
  const { shape } = node.inputs[0];
  const wraps = axis === shape.length - 1 && isLoneRow(node) && shape[axis] % TILE_SIDE === 0;
  if (wraps) return TILE_SIDE * TILE_SIDE;
  return axis >= shape.length - 2 ? TILE_SIDE : 1;
}

/**
 * The input in a buffer of this shape, unless that takes too large a copy. A copy is in the lane, which has the
 * precision of a fused kernel, and the infinities that f8 may lack.
 */
function stored({ inputs: [input] }: Reduce, shape: Shape, filler: number): Node | undefined {
  if ((input.op === "input" || isHead(input)) && sameShape(input.shape, shape)) return input;
  if (sizeOf(shape) > LARGEST_COPY) return undefined;
  const lane = laneOf(input.dtype);
  return padded(cast(input, lane), shape, lane === "bool" ? Math.max(filler, 0) : filler);
}

/** Positions do not survive being split, but a row of logits takes a 32nd of the work once it can be wrapped. */
function inWholeTiles(node: Reduce, filler: number): Node | undefined {
  const { shape } = node.inputs[0];
  const length = shape[shape.length - 1];
  const foldsOnlyTheRow = isLoneRow(node) && sizeOf(node.axes.map((axis) => shape[axis])) === length;
  if (!foldsOnlyTheRow || length % TILE_SIDE === 0) return undefined;
  const row = stored(node, shape.with(-1, roundUpToTile(length)), filler);
  return row && { ...node, inputs: [row] };
}

function inParts(node: Reduce, tiles: Shape, filler: number): Node | undefined {
  const { kind, axes } = node;
  const { shape } = node.inputs[0];
  const axis = axes.reduce((longest, other) => (tiles[other] > tiles[longest] ? other : longest));
  const step = axis === shape.length - 1 && isLoneRow(node) ? TILE_SIDE * TILE_SIDE : stepAlong(node, axis);
  const length = partLength(shape[axis] / step) * step;
  const count = Math.ceil(shape[axis] / length);

  const whole = stored(node, shape.with(axis, count * length), filler);
  if (!whole) return undefined;
  const { strides } = contiguousView(whole.shape);
  // A vector gets an axis of 1, so that each part is a matrix of its own.
  const lead = shape.length === 1 ? [count, 1] : [count];
  const parts = viewed(whole, {
    shape: [...lead, ...shape.with(axis, length)],
    strides: [...lead.map(() => length * strides[axis]), ...strides],
    offset: 0,
  });

  const dtype = laneOf(whole.dtype);
  const first = { op: "reduce", kind, axes: axes.map((each) => each + lead.length), correction: 0 } as const;
  const results = makeNode(first, { dtype, shape: [...lead, ...naturalShape(node)] }, [cast(parts, dtype)]);
  // The means of the parts count their padding in.
  const withPadding = (count * length) / shape[axis];
  return {
    ...node,
    axes: [0],
    inputs: [kind === "mean" ? apply("mul", results, withPadding) : results],
  };
}

/** In steps. `steps` is a fraction if the axis ends inside one. */
function partLength(steps: number): number {
  for (let parts = MOST_PARTS; parts >= ENOUGH_EVEN_PARTS; parts--)
    if (steps % parts === 0) return steps / parts;
  return Math.ceil(steps / MOST_PARTS);
}
