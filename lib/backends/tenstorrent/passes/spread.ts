// On a card one core folds all the tiles that give one tile of results. Where that would leave most of the grid idle, a
// long reduction becomes two: of many parts side by side, and then of their results. A long softmax becomes reductions.

import { definePass, type Pass } from "../../../compiler/passes/rewrite.js";
import { apply, cast, filled, padded, viewed, where } from "../../../ir/build.js";
import { computeTypeOf } from "../../../ir/dtype.js";
import { makeNode, type Node, type NodeOf } from "../../../ir/node.js";
import { isAnchor, naturalShape } from "../../../ir/ops/index.js";
import type { ReduceOp } from "../../../ir/ops/reduce.js";
import { MAX_RANK, type Shape, sameShape, sizeOf, TILE_SIDE } from "../../../ir/shape.js";
import { contiguousView } from "../../../ir/view.js";
import { holds } from "../storage.js";

/** A shorter line is folded in less time than the further launches would take. */
const FEWEST_TILES = { reduce: 256, argmax: 64, softmax: 64 };
/** A tile of a wrapped row is read in 64 pieces, which takes as long as folding this many others. */
const WRAPPED_WEIGHT = 8;
const MOST_LINES = 8;
/** The cores of the smallest whole grid. */
const MOST_PARTS = 64;
/** This many parts that need no padding are better than more that need a padded copy. */
const ENOUGH_EVEN_PARTS = 16;
/** In elements. A fused or broadcast input may be far larger than anything that is in memory. */
const LARGEST_COPY = 2 ** 26;

/** What changes no result. A variance has no such value, and stays on one core. */
const FILLERS: Readonly<Partial<Record<ReduceOp, number>>> = { sum: 0, mean: 0, prod: 1 };
/** These may see an element twice, so their parts overlap and need no padding. */
const CHOOSING: readonly ReduceOp[] = ["max", "min", "argmax"];

type Reduce = NodeOf<"reduce">;

/** Parts of one axis, in elements. */
interface Cut {
  readonly axis: number;
  readonly count: number;
  readonly length: number;
  readonly distance: number;
}

export const spreadReductions: Pass = definePass("spreadReductions", {
  reduce: (node) =>
    isLong(node, FEWEST_TILES[node.kind === "argmax" ? "argmax" : "reduce"]) ? spread(node) : undefined,
  normalize(node) {
    const { kind, axis, dtype, shape, inputs } = node;
    if (kind !== "softmax" && kind !== "logSoftmax") return undefined;
    if (!isLong(reduced("max", inputs[0], [axis]), FEWEST_TILES.softmax) || sizeOf(shape) > LARGEST_COPY)
      return undefined;
    const x = cast(inputs[0], "f32");
    const along = (op: ReduceOp, terms: Node): Node =>
      spread(reduced(op, terms, [axis])) ?? reduced(op, terms, [axis]);
    const shifted = apply("sub", x, along("max", x));
    const powers = apply("exp", shifted);
    if (kind === "softmax")
      return cast(apply("mul", powers, apply("reciprocal", along("sum", powers))), dtype);
    // Powers that are 1 are counted apart, or the small ones would be lost beside that of the largest value.
    const ones = apply("floor", powers);
    const rest = apply("add", apply("sub", along("sum", ones), 1), along("sum", apply("sub", powers, ones)));
    return cast(apply("sub", shifted, apply("log1p", rest)), dtype);
  },
});

/** By default it keeps the axes that it folds. */
function reduced(kind: ReduceOp, input: Node, axes: readonly number[], shape?: Shape): Reduce {
  const kept = input.shape.map((length, axis) => (axes.includes(axis) ? 1 : length));
  const type = { dtype: kind === "argmax" ? "i32" : input.dtype, shape: shape ?? kept } as const;
  return makeNode({ op: "reduce", kind, axes, correction: 0 }, type, [input]) as Reduce;
}

function tilesOf(node: Reduce): Shape {
  return node.inputs[0].shape.map((length, axis) => Math.ceil(length / stepAlong(node, axis)));
}

function isLong(node: Reduce, fewestTiles: number): boolean {
  const [{ dtype, shape }] = node.inputs;
  const tiles = tilesOf(node);
  const line = sizeOf(node.axes.map((axis) => tiles[axis]));
  const weight = stepAlong(node, shape.length - 1) > TILE_SIDE ? WRAPPED_WEIGHT : 1;
  return (
    holds(dtype) &&
    shape.length < MAX_RANK &&
    weight * line >= fewestTiles &&
    sizeOf(tiles) / line <= MOST_LINES
  );
}

function spread(node: Reduce): Node | undefined {
  const { kind, axes, inputs } = node;
  const [{ dtype, shape }] = inputs;
  const filler = FILLERS[kind];
  if (filler === undefined && !CHOOSING.includes(kind)) return undefined;
  // One part of a product may overflow where another underflows.
  if (kind === "prod" && computeTypeOf(dtype) === "f32") return undefined;
  if (kind === "argmax" && axes.filter((axis) => shape[axis] > 1).length > 1) return undefined;

  const tiles = tilesOf(node);
  const axis = axes.reduce((longest, other) => (tiles[other] > tiles[longest] ? other : longest));
  const step = axis === shape.length - 1 && isLoneRow(node) ? TILE_SIDE ** 2 : stepAlong(node, axis);
  const cut = (filler === undefined ? overlapping : even)(axis, shape[axis], step);
  const whole = stored(node, shape.with(axis, (cut.count - 1) * cut.distance + cut.length), filler);
  if (!whole) return undefined;
  const parts = partsOf(whole, cut);
  const added = parts.shape.length - shape.length;
  const ofParts = (op: ReduceOp, results: Shape): Node =>
    reduced(
      op,
      parts,
      axes.map((each) => each + added),
      [cut.count, ...results],
    );
  if (kind === "argmax") {
    const [bests, places] = (["max", "argmax"] as const).map((op) => ofParts(op, [sizeOf(node.shape)]));
    return firstOfBest(bests, places, cut, node.shape);
  }
  const results = ofParts(kind, naturalShape(node));
  // The means of the parts count their padding in.
  const withPadding = (cut.count * cut.length) / shape[axis];
  return { ...node, axes: [0], inputs: [kind === "mean" ? apply("mul", results, withPadding) : results] };
}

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
 * The input in a buffer of this shape, unless that takes too large a copy. A copy is in the compute type, which has the
 * precision of a fused kernel.
 */
function stored({ inputs: [input] }: Reduce, shape: Shape, filler = 0): Node | undefined {
  if ((input.op === "input" || isAnchor(input)) && sameShape(input.shape, shape)) return input;
  if (sizeOf(shape) > LARGEST_COPY) return undefined;
  const computeType = computeTypeOf(input.dtype);
  return padded(cast(input, computeType), shape, filler);
}

function even(axis: number, elements: number, step: number): Cut {
  const steps = elements / step;
  let parts = MOST_PARTS;
  while (parts >= ENOUGH_EVEN_PARTS && steps % parts !== 0) parts--;
  const length = step * Math.ceil(steps / (parts < ENOUGH_EVEN_PARTS ? MOST_PARTS : parts));
  return { axis, count: Math.ceil(elements / length), length, distance: length };
}

/** The shortest parts that start at whole tiles, the last of which ends with the axis. */
function overlapping(axis: number, elements: number, step: number): Cut {
  const grain = Math.min(step, TILE_SIDE);
  const cuts = Array.from({ length: Math.min(MOST_PARTS, Math.ceil(elements / step)) }, (_, others) => {
    const distance = grain * Math.floor(elements / grain / (others + 1));
    return { axis, count: others + 1, length: elements - others * distance, distance };
  });
  return cuts.reduce((best, cut) => (cut.length < best.length ? cut : best));
}

/** In the compute type. A vector gets an axis of 1, so that each part is a matrix of its own. */
function partsOf(whole: Node, { axis, count, length, distance }: Cut): Node {
  const { shape, strides } = contiguousView(whole.shape);
  const lead = shape.length === 1 ? [count, 1] : [count];
  const view = {
    shape: [...lead, ...shape.with(axis, length)],
    strides: [...lead.map(() => distance * strides[axis]), ...strides],
    offset: 0,
  };
  return cast(viewed(whole, view), computeTypeOf(whole.dtype));
}

/** Each part has a row of its largest values, and one of their places in it. The first of the largest wins, or of NaN. */
function firstOfBest(bests: Node, places: Node, { count, distance }: Cut, shape: Shape): Node {
  const distances = filled(distance, { dtype: "i32", shape: [count, 1] });
  const ends = makeNode({ op: "cumsum", axis: 0 }, distances, [distances]);
  const wins = apply(
    "logicalOr",
    apply("equal", bests, reduced("max", bests, [0])),
    apply("notEqual", bests, bests),
  );
  const positions = apply("add", apply("sub", ends, distance), places);
  return reduced("min", where(wins, positions, filled(Infinity, { dtype: "i32", shape: [] })), [0], shape);
}
