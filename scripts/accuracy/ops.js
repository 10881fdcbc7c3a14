// The float ops whose error is measured, with what is promised of each.

/**
 * @typedef {[low: number, high: number]} Interval
 * @typedef {{ name: string, ulps: number, focus: Interval[] }} Op
 * `ulps` is the bound in f32. `focus` is where each operand is sampled densely, besides over its whole range.
 */

/** @type {(name: string, ulps: number, ...focus: Interval[]) => Op} */
const op = (name, ulps, ...focus) => ({ name, ulps, focus });

export const MEASURED_OPS = [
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

/** @type {(op: Op, dtype: string) => number} */
export const boundOf = ({ ulps }, dtype) => (dtype === "f32" ? ulps : 1);
