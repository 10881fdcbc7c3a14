// Runs an op on a device, and judges each result against the f64 reference.
import * as tt from "tenstile";
import { toleranceOf } from "#lib/backends/tenstorrent/codegen/tile-functions.js";
import { roundFloat } from "#lib/ir/element.js";
import { ELEMENTWISE } from "#lib/ir/ops/elementwise.js";
import { ulpError, ulpOf } from "#lib/ir/reference/ulp.js";

/**
 * @typedef {import("#lib/backends/tenstorrent/codegen/tile-functions.js").TileFunction} TileFunction
 * @typedef {(operands: number[], actual: number) => number} Judge
 */

const SMALLEST_NORMAL = 2 ** -126;

/** @type {(device: tt.Device, name: string, dtype: string, inputs: Float32Array[]) => Promise<ArrayLike<number>>} */
export function run(device, name, dtype, inputs) {
  return tt.scope(() => {
    const [first, ...others] = inputs.map((values) => tt.tensor(values, { dtype, device }));
    return first[name](...others).data();
  });
}

/** On a card a denormal may count as zero, and a zero may have either sign. */
function readingsOf(/** @type {number[]} */ [first, ...others]) {
  const firsts = Math.abs(first) < SMALLEST_NORMAL ? [first, 0, -0] : [first];
  const rests = others.length === 0 ? [[]] : readingsOf(others);
  return firsts.flatMap((value) => rests.map((rest) => [value, ...rest]));
}

/** @type {(actual: number, exact: number, dtype: string) => number} */
function cardError(actual, exact, dtype) {
  if (actual !== 0 || !Number.isFinite(exact)) return ulpError(actual, exact, dtype);
  return Math.max(Math.abs(exact) - SMALLEST_NORMAL, 0) / ulpOf(exact, dtype);
}

/**
 * The error in ULP, after a card's allowances if it ran on one.
 * @type {(name: string, dtype: string, isCard: boolean) => Judge}
 */
export function ulpJudge(name, dtype, isCard) {
  const meaning = (/** @type {number[]} */ operands) => Number(ELEMENTWISE[name].float(...operands));
  if (!isCard) return (operands, actual) => ulpError(actual, meaning(operands), dtype);
  return (operands, actual) => {
    const error = cardError(actual, meaning(operands), dtype);
    if (error <= 0.5 || !operands.some((x) => Math.abs(x) < SMALLEST_NORMAL)) return error;
    return Math.min(...readingsOf(operands).map((reading) => cardError(actual, meaning(reading), dtype)));
  };
}

/** @type {(box: ReadonlyArray<readonly number[]>, judge: Judge) => Judge} */
export function onlyWithin(box, judge) {
  const isInside = (/** @type {number} */ x, /** @type {number} */ operand) =>
    x >= box[operand][0] && x <= box[operand][1];
  return (operands, actual) => (operands.every(isInside) ? judge(operands, actual) : 0);
}

/**
 * The error as a share of what is recorded for a tile function, with half an ULP more for rounding to a half type.
 * @type {(name: string, dtype: string, tileFunction: TileFunction) => Judge}
 */
export function recordJudge(name, dtype, tileFunction) {
  return onlyWithin(tileFunction.domain, (operands, actual) => {
    const exact = ELEMENTWISE[name].float(...operands);
    const rounding = dtype === "f32" ? 0 : ulpOf(actual, dtype) / 2;
    if (actual === exact) return 0;
    // A half type overflows inside the domain of exp.
    if (!Number.isFinite(actual)) return actual === roundFloat(exact, dtype) ? 0 : Infinity;
    return Math.abs(actual - exact) / (toleranceOf(tileFunction, exact) + rounding);
  });
}

/** @type {(inputs: Float32Array[], results: ArrayLike<number>, judge: Judge) => Float64Array} */
export function errorsOf(inputs, results, judge) {
  return Float64Array.from(results, (actual, index) =>
    judge(
      inputs.map((values) => values[index]),
      actual,
    ),
  );
}

/**
 * The largest error, and where it is. An error that is NaN counts as the largest.
 * @type {(inputs: Float32Array[], results: ArrayLike<number>, judge: Judge) => { error: number, where: string }}
 */
export function worstOf(inputs, results, judge) {
  const errors = errorsOf(inputs, results, judge);
  const index = errors.reduce(
    (worst, error, at) => (error > errors[worst] || Number.isNaN(error) ? at : worst),
    0,
  );
  return {
    error: errors[index],
    where: `(${inputs.map((values) => values[index]).join(", ")}) gave ${results[index]}`,
  };
}
