import { checkAxes, checkAxis } from "../ir/arguments.js";
import { categoryOf, computeTypeOf, type DType } from "../ir/dtype.js";
import { largestMagnitude } from "../ir/element.js";
import { NORMALIZATIONS, type NormalizeOp } from "../ir/ops/normalize.js";
import { REDUCTIONS, type ReduceOp } from "../ir/ops/reduce.js";
import { promote, workingDType } from "../ir/promotion.js";
import { broadcastsTo, formatShape, sizeOf, type TensorType } from "../ir/shape.js";
import type { Value } from "../runtime/value.js";
import { A_BOOLEAN, A_NON_NEGATIVE, ANYTHING, checkOptions } from "../support/arguments.js";
import { TenstileError } from "../support/errors.js";
import { checkTensor, deviceOf, Tensor } from "./tensor.js";
import { apply, constant, converted, derive, filled, reshaped } from "./values.js";

/** One axis or several. All of them if none is given. */
export type Axes = number | readonly number[] | null;

export interface ReduceOptions {
  /** Leaves the reduced axes in the shape, as 1. */
  readonly keepDims?: boolean;
}

export interface SpreadOptions extends ReduceOptions {
  /** The divisor is the count less this: 0, the default, for a population and 1 for a sample. */
  readonly correction?: number;
}

/** What each reduction gives for no elements. The others have no answer. */
const OF_NOTHING: Readonly<Partial<Record<ReduceOp, number>>> = {
  sum: 0,
  prod: 1,
  mean: NaN,
  var: NaN,
  std: NaN,
};

function reduce(kind: ReduceOp, x: Tensor, axes: Axes | undefined, options: SpreadOptions): Tensor {
  const given = checkTensor(kind, x).value(kind);
  const dtype = reductionDType(kind, x.dtype);
  const folded = checkAxes(kind, axes ?? [...x.shape.keys()], x.shape).sort((a, b) => a - b);
  const kept = x.shape.map((length, axis) => (folded.includes(axis) ? 1 : length));
  const shape = options.keepDims ? kept : x.shape.filter((_, axis) => !folded.includes(axis));
  const type: TensorType = { dtype: kind === "argmax" ? "i32" : dtype, shape };

  const count = sizeOf(folded.map((axis) => x.shape[axis]));
  if (count === 0) return new Tensor(x.device, ofNothing(kind, given, type));
  if (kind === "argmax" && count > 2 ** 31) {
    throw new TenstileError("OUT_OF_RANGE", `argmax: i32 cannot number ${count} elements`);
  }
  const isExact = mayGoWrong(kind, x.dtype, count);
  const input = isExact ? given : converted(given, dtype);
  const operation = { op: "reduce", kind, correction: options.correction ?? 0, isExact } as const;
  // Folding no axes is folding one of length 1.
  const result =
    folded.length > 0
      ? derive({ ...operation, axes: folded }, type, [input])
      : derive({ ...operation, axes: [1] }, { ...type, shape: [sizeOf(shape)] }, [
          reshaped(input, [sizeOf(shape), 1]),
        ]);
  result.mayFail = isExact && kind !== "mean";
  return new Tensor(x.device, folded.length > 0 ? result : reshaped(result, shape));
}

/** Whether a plain fold of so many integers could wrap, or a mean's sum be rounded in f32. */
export function mayGoWrong(kind: ReduceOp, dtype: DType, count: number): boolean {
  if (count === 1 || !["bool", "integer"].includes(categoryOf(dtype))) return false;
  const largest = largestMagnitude(dtype);
  if (kind === "mean") return largest * count > 2 ** 24;
  if (kind === "sum") return largest * count >= 2 ** 31;
  return kind === "prod" && largest ** count >= 2 ** 31;
}

/** Sums and products of narrow integers are i32. */
export function reductionDType(kind: ReduceOp, dtype: DType): DType {
  const working = workingDType(kind, REDUCTIONS[kind], dtype);
  return (kind === "sum" || kind === "prod") && categoryOf(working) === "integer"
    ? computeTypeOf(working)
    : working;
}

function ofNothing(kind: ReduceOp, input: Value, type: TensorType): Value {
  const answer = OF_NOTHING[kind];
  if (answer === undefined) {
    throw new TenstileError(
      "INVALID_SHAPE",
      `${kind}: shape ${formatShape(input.type.shape)} has no elements to choose from`,
    );
  }
  const isComplexNaN = Number.isNaN(answer) && categoryOf(type.dtype) === "complex";
  return isComplexNaN
    ? constant(input.session, type, { re: NaN, im: NaN })
    : filled(input.session, type, answer);
}

const reduction =
  (kind: ReduceOp) =>
  (x: Tensor, axes?: Axes, options: ReduceOptions = {}): Tensor =>
    reduce(kind, x, axes, checkOptions(kind, options, { keepDims: A_BOOLEAN }));

const spread =
  (kind: ReduceOp) =>
  (x: Tensor, axes?: Axes, options: SpreadOptions = {}): Tensor =>
    reduce(kind, x, axes, checkOptions(kind, options, { keepDims: A_BOOLEAN, correction: A_NON_NEGATIVE }));

/** The sum, which is 0 for no elements. */
export const sum = reduction("sum");
/** The mean, which is NaN for no elements. */
export const mean = reduction("mean");
/** The largest element, or NaN if there is one. */
export const max = reduction("max");
/** The least element, or NaN if there is one. */
export const min = reduction("min");
/** The product, which is 1 for no elements. */
export const prod = reduction("prod");
/** The position of the first largest element, or of the first NaN. */
export const argmax = reduction("argmax");
/** The standard deviation. */
export const std = spread("std");
/** The variance. */
export const variance = spread("var");

function normalize(kind: NormalizeOp, x: Tensor, axis: number, epsilon: number): Value {
  const input = converted(
    checkTensor(kind, x).value(kind),
    workingDType(kind, NORMALIZATIONS[kind], x.dtype),
  );
  return derive({ op: "normalize", kind, axis: checkAxis(kind, axis, x.shape), epsilon }, input.type, [
    input,
  ]);
}

/** `exp(x) / sum(exp(x))` along an axis. */
export function softmax(x: Tensor, axis = -1): Tensor {
  return new Tensor(deviceOf("softmax", [x]), normalize("softmax", x, axis, 0));
}

/** The logarithm of `softmax`. */
export function logSoftmax(x: Tensor, axis = -1): Tensor {
  return new Tensor(deviceOf("logSoftmax", [x]), normalize("logSoftmax", x, axis, 0));
}

export interface NormOptions {
  /** 1 by default. */
  readonly weight?: Tensor;
  /** 0 by default. */
  readonly bias?: Tensor;
  /** Added under the square root. 1e-5 by default. */
  readonly epsilon?: number;
}

const norm =
  (kind: NormalizeOp) =>
  (x: Tensor, options: NormOptions = {}): Tensor => {
    const checks = { weight: ANYTHING, bias: ANYTHING, epsilon: A_NON_NEGATIVE };
    const { weight, bias, epsilon = 1e-5 } = checkOptions(kind, options, checks);
    let result = normalize(kind, x, -1, epsilon);
    for (const [op, factor] of [
      ["mul", weight],
      ["add", bias],
    ] as const) {
      if (factor === undefined) continue;
      if (!broadcastsTo(checkTensor(kind, factor).shape, x.shape)) {
        throw new TenstileError(
          "INVALID_SHAPE",
          `${kind}: ${formatShape(factor.shape)} does not broadcast to ${formatShape(x.shape)}`,
        );
      }
      const dtype = workingDType(kind, NORMALIZATIONS[kind], promote(result.type.dtype, factor.dtype));
      result = apply(op, converted(result, dtype), converted(factor.value(kind), dtype));
    }
    return new Tensor(deviceOf(kind, [x, weight, bias]), result);
  };

export const layerNorm = norm("layerNorm");
export const rmsNorm = norm("rmsNorm");
