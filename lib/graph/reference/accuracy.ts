// The float ops that approximate, with what is promised of each on every device.
import type { UniformOp } from "../ops.js";

export type Interval = readonly [low: number, high: number];

export interface Accuracy {
  readonly name: UniformOp;
  /** The bound in f32. In bf16 and f16 it is 1. */
  readonly ulps: number;
  /** Where each operand is sampled densely, besides over its whole range. */
  readonly focus: readonly Interval[];
}

function op(name: UniformOp, ulps: number, ...focus: Interval[]): Accuracy {
  return { name, ulps, focus };
}

export const PROMISED_ACCURACY: readonly Accuracy[] = [
  op("reciprocal", 1, [0.01, 10]),
  op("sqrt", 1, [0.01, 10]),
  op("rsqrt", 4, [0.01, 10]),
  op("exp", 2, [-10, 10]),
  op("exp2", 2, [-10, 10]),
  op("expm1", 2, [-3, 3]),
  op("log", 2, [0.01, 4]),
  op("log2", 2, [0.01, 4]),
  op("log1p", 2, [-0.99, 3]),
  op("sin", 4, [-10, 10]),
  op("cos", 4, [-10, 10]),
  op("tan", 4, [-1.45, 1.45]),
  op("asin", 4, [-1, 1]),
  op("acos", 4, [-1, 1]),
  op("atan", 4, [-5, 5]),
  op("sinh", 4, [-90, 90]),
  op("cosh", 4, [-90, 90]),
  op("tanh", 4, [-5, 5]),
  op("asinh", 4, [-5, 5]),
  op("acosh", 4, [1, 5]),
  op("atanh", 4, [-1, 1]),
  op("erf", 4, [-4, 4]),
  op("sigmoid", 4, [-10, 10]),
  op("silu", 4, [-10, 10]),
  op("gelu", 4, [-14, 6]),
  op("div", 1, [-10, 10], [-10, 10]),
  op("pow", 8, [0.5, 2], [-250, 250]),
  op("xlogy", 4, [-10, 10], [0.01, 4]),
  op("atan2", 4, [-5, 5], [-5, 5]),
  op("hypot", 4, [-5, 5], [-5, 5]),
];
