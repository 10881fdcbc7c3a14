import { categoryOf } from "../dtype.js";
import { FLOAT } from "../promotion.js";
import { mapLines } from "../reference/arrays.js";
import { centred, rootMeanSquare, softmax, sum } from "../reference/statistics.js";
import { sameShape } from "../shape.js";
import type { OpDefinition } from "./definition.js";

/** The categories that each is defined on. */
export const NORMALIZATIONS = {
  softmax: FLOAT,
  logSoftmax: FLOAT,
  layerNorm: FLOAT,
  rmsNorm: FLOAT,
} as const;

export type NormalizeOp = keyof typeof NORMALIZATIONS;

/** Normalizes along one axis. A norm's weight and bias are ops of their own, which fuse into the epilogue. */
export interface Normalize {
  readonly op: "normalize";
  readonly kind: NormalizeOp;
  readonly axis: number;
  readonly epsilon: number;
}

export const normalize = {
  arity: () => 1,
  anchor: { reads: "prologue", writes: "epilogue", shape: ({ shape }) => shape },
  *rules({ kind, axis, dtype, shape, inputs: [x] }) {
    yield [
      categoryOf(dtype) in NORMALIZATIONS[kind] && dtype === x.dtype,
      "the input must be of its float dtype",
    ];
    yield [sameShape(x.shape, shape) && axis in shape, "the axis must exist"];
    yield [!kind.endsWith("Norm") || axis === shape.length - 1, "a norm is along the last axis"];
  },
  attributes: ({ axis, epsilon }) => [`axis ${axis}`, ...(epsilon ? [`epsilon ${epsilon}`] : [])],
  reference: ({ kind, axis, epsilon, shape }, [values]) =>
    mapLines(values as number[], shape, axis, (line) => MEANINGS[kind](line, epsilon)),
} satisfies OpDefinition<Normalize>;

const MEANINGS: Record<NormalizeOp, (row: readonly number[], epsilon: number) => number[]> = {
  softmax,
  logSoftmax,
  rmsNorm,
  layerNorm: (row, epsilon) => rmsNorm(centred(row), epsilon),
};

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
