// The meaning of the ops that are not elementwise, written for plainness and not for speed.
import type { DType, Element } from "../dtype.js";
import { castElement, overflowOf, wrapInteger } from "../element.js";
import type { HeadNode, NodeOf } from "../node.js";
import type { NormalizeOp, ReduceOp, UniformOp } from "../ops.js";
import { roundUpToTile, type Shape, sizeOf, TILE_SIDE } from "../shape.js";
import { contiguousView, permuteView, positionsOf } from "../view.js";
import { BFP8, quantizeBlock } from "./block-float.js";
import { uniformMeaning } from "./elementwise.js";

type Values = readonly Element[];

export function interpretHead(node: HeadNode, inputs: readonly Values[]): Values {
  switch (node.op) {
    case "reduce":
      return linesAlong(node.inputs[0].shape, node.axes).map((line) =>
        node.isExact
          ? exactly(node, pick(inputs[0], line))
          : REDUCE[node.kind](pick(inputs[0], line), node.inputs[0].dtype, node.correction),
      );
    case "normalize":
      return normalize(node, inputs[0] as number[]);
    case "matmul":
      return matmul(node, inputs[0], inputs[1]);
    case "attention":
      return attention(node, inputs as number[][]);
    case "tilize": {
      const tiled = new Array<Element>(sizeOf(node.shape)).fill(castElement(0, "i32", node.dtype));
      for (const [i, position] of tiledPositions(node.inputs[0].shape).entries())
        tiled[position] = inputs[0][i];
      return tiled;
    }
    case "quantize":
      return chunks(inputs[0] as number[], node.shape[node.shape.length - 1]).flatMap((row) =>
        chunks(row, BFP8.blockLength).flatMap(quantizeBlock),
      );
    case "untilize":
      return pick(inputs[0], tiledPositions(node.shape));
  }
}

export function pick<T>(values: readonly T[], positions: readonly number[]): T[] {
  return positions.map((position) => values[position]);
}

function chunks<T>(values: readonly T[], length: number): T[][] {
  return Array.from({ length: Math.ceil(values.length / length) }, (_, i) =>
    values.slice(i * length, (i + 1) * length),
  );
}

/** The positions of a tensor, in groups that differ only along `axes`. */
function linesAlong(shape: Shape, axes: readonly number[]): number[][] {
  const kept = [...shape.keys()].filter((axis) => !axes.includes(axis));
  return chunks(
    positionsOf(permuteView(contiguousView(shape), [...kept, ...axes])),
    sizeOf(pick(shape, axes)),
  );
}

function fold(op: UniformOp, values: Values, dtype: DType): Element {
  const combine = uniformMeaning(op, dtype);
  return values.reduce((a, b) => combine(a, b));
}

const sum = (values: readonly number[]): number => values.reduce((a, b) => a + b, 0);

/** A power of two near the largest value. In such units no sum or square leaves the range of f64. */
function unitOf(values: readonly number[]): number {
  const largest = values.reduce((a, b) => Math.max(a, Math.abs(b)), 2 ** -1000);
  return largest < Infinity ? 2 ** Math.floor(Math.log2(largest) - 1) : 1;
}

function mean(values: readonly number[]): number {
  const unit = unitOf(values);
  return (sum(values.map((x) => x / unit)) / values.length) * unit;
}

function exactly({ kind, dtype }: NodeOf<"reduce">, values: Values): Element {
  const integers = (values as readonly (number | bigint)[]).map(BigInt);
  const total = integers.reduce((a, b) => (kind === "prod" ? a * b : a + b));
  if (kind === "mean") return Number(total) / values.length;
  const result = wrapInteger(total, dtype) as number | bigint;
  if (BigInt(result) !== total) throw overflowOf(kind, dtype);
  return result;
}

/** The second mean takes away what rounding left of the first. */
function centred(values: readonly number[]): number[] {
  const less = (row: readonly number[], centre: number): number[] => row.map((x) => x - centre);
  const roughly = less(values, mean(values));
  return less(roughly, mean(roughly));
}

function rootMeanSquare(values: readonly number[], count = values.length): number {
  const unit = unitOf(values);
  return Math.sqrt(sum(values.map((x) => (x / unit) ** 2)) / count) * unit;
}

function deviation(values: Values, correction: number): number {
  return rootMeanSquare(centred(values as number[]), Math.max(values.length - correction, 0));
}

const REDUCE: Record<ReduceOp, (values: Values, dtype: DType, correction: number) => Element> = {
  sum: (values, dtype) => fold("add", values, dtype),
  prod: (values, dtype) => fold("mul", values, dtype),
  max: (values, dtype) => fold("maximum", values, dtype),
  min: (values, dtype) => fold("minimum", values, dtype),
  mean(values, dtype) {
    const total = fold("add", values, dtype);
    const count = values.length;
    return typeof total === "object" ? { re: total.re / count, im: total.im / count } : Number(total) / count;
  },
  argmax(values, dtype) {
    const largest = fold("maximum", values, dtype);
    return values.findIndex((x) => x === largest || Number.isNaN(x));
  },
  var: (values, _, correction) => deviation(values, correction) ** 2,
  std: (values, _, correction) => deviation(values, correction),
};

function softmax(row: readonly number[]): number[] {
  const largest = row.reduce((a, b) => Math.max(a, b));
  const powers = row.map((x) => Math.exp(x - largest));
  const total = sum(powers);
  return powers.map((power) => power / total);
}

function logSoftmax(row: readonly number[]): number[] {
  const largest = row.reduce((a, b) => Math.max(a, b));
  // The largest's power of 1 is left to log1p, or the small ones would be lost beside it.
  const first = row.indexOf(largest);
  const logTotal = Math.log1p(sum(row.map((x, i) => (i === first ? Math.expm1 : Math.exp)(x - largest))));
  return row.map((x) => x - largest - logTotal);
}

function rmsNorm(row: readonly number[], epsilon: number): number[] {
  const rms = Math.hypot(rootMeanSquare(row), Math.sqrt(epsilon));
  return row.map((x) => x / rms);
}

const NORMALIZE: Record<NormalizeOp, (row: readonly number[], epsilon: number) => number[]> = {
  logSoftmax,
  softmax,
  rmsNorm,
  layerNorm: (row, epsilon) => rmsNorm(centred(row), epsilon),
};

function normalize(node: NodeOf<"normalize">, values: readonly number[]): Values {
  const result = new Array<number>(values.length);
  for (const line of linesAlong(node.shape, [node.axis])) {
    for (const [i, x] of NORMALIZE[node.kind](pick(values, line), node.epsilon).entries())
      result[line[i]] = x;
  }
  return result;
}

/** `[...batch, rows, columns]` as a list of matrices, each a list of rows. */
function matrices<T>(values: readonly T[], shape: Shape): T[][][] {
  const [rows, columns] = shape.slice(-2);
  return chunks(chunks(values, columns), rows);
}

function transposed<T>(matrix: readonly T[][]): T[][] {
  return matrix[0].map((_, column) => matrix.map((row) => row[column]));
}

function matmul({ dtype, inputs }: NodeOf<"matmul">, a: Values, b: Values): Values {
  const mul = uniformMeaning("mul", dtype);
  const columns = matrices(b, inputs[1].shape).map(transposed);
  const dot = (row: Values, column: Values): Element =>
    fold(
      "add",
      row.map((x, k) => mul(x, column[k])),
      dtype,
    );
  return matrices(a, inputs[0].shape).flatMap((rows, batch) =>
    rows.flatMap((row) => columns[batch].map((column) => dot(row, column))),
  );
}

function attention(node: NodeOf<"attention">, inputs: readonly number[][]): Values {
  const [q, k, v, ...extras] = inputs.map((values, i) => matrices(values, node.inputs[i].shape));
  const [mask, keyStart, keyEnd] = (["mask", "keyStart", "keyEnd"] as const).map(
    (name): number[][][] | undefined => extras[node.extras.indexOf(name)],
  );
  return q.flatMap((queries, batch) =>
    queries.flatMap((query, row) => {
      const bias = (key: number): number => mask?.[batch][row][key] ?? 0;
      const [start, end] = [keyStart?.[batch][row][0] ?? 0, keyEnd?.[batch][row][0] ?? Infinity];
      const seen = [...k[batch].keys()].filter((key) => key >= start && key < end && bias(key) !== -Infinity);
      const scores = seen.map(
        (key) => node.scale * sum(query.map((x, d) => x * k[batch][key][d])) + bias(key),
      );
      const weights = seen.length > 0 ? softmax(scores) : [];
      return v[batch][0].map((_, e) => sum(seen.map((key, i) => weights[i] * v[batch][key][e])));
    }),
  );
}

const FACE_SIDE = TILE_SIDE / 2;

/** Where the tile layout puts each element of a row-major tensor. */
function tiledPositions(shape: Shape): number[] {
  const [rows, columns] = shape.slice(-2);
  const [paddedRows, paddedColumns] = [roundUpToTile(rows), roundUpToTile(columns)];
  return Array.from({ length: sizeOf(shape) }, (_, i) => {
    const line = Math.floor(i / columns);
    const [row, column] = [Math.floor(line / rows) * paddedRows + (line % rows), i % columns];
    const tile = Math.floor(row / TILE_SIDE) * (paddedColumns / TILE_SIDE) + Math.floor(column / TILE_SIDE);
    const face = (row % TILE_SIDE < FACE_SIDE ? 0 : 2) + (column % TILE_SIDE < FACE_SIDE ? 0 : 1);
    return ((tile * 4 + face) * FACE_SIDE + (row % FACE_SIDE)) * FACE_SIDE + (column % FACE_SIDE);
  });
}
