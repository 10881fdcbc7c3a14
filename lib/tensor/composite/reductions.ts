import { categoryOf, computeTypeOf, isSigned } from "../../ir/dtype.js";
import { integerRange } from "../../ir/element.js";
import { REDUCTIONS } from "../../ir/ops/reduce.js";
import { workingDType } from "../../ir/promotion.js";
import { sizeOf } from "../../ir/shape.js";
import { A_BOOLEAN, checkOptions } from "../../support/arguments.js";
import * as tt from "../functions.js";
import type { Axes, ReduceOptions } from "../reductions.js";
import { checkTensor, type Tensor } from "../tensor.js";
import { composite, copyOf } from "./define.js";
import { clamp } from "./elementwise.js";

/** The position of the first least element, or of the first NaN. */
export const argmin = composite(
  "argmin",
  (x: Tensor, axes?: Axes, options?: ReduceOptions): Tensor =>
    tt.argmax(inReverseOrder(checkTensor("argmin", x)), axes, options),
  { dtypesOf: "argmax" },
);

/** Integers have their bits inverted, since negation wraps for unsigned ones and for the most negative. */
function inReverseOrder(x: Tensor): Tensor {
  if (x.dtype === "bool") return tt.logicalNot(x);
  if (categoryOf(x.dtype) !== "integer") return tt.neg(x);
  return tt.sub(isSigned(x.dtype) ? -1 : integerRange(x.dtype).max, x);
}

/** `ofNothing` stands in where there are no elements, of which `max` and `min` have no answer. */
const truth =
  (fold: typeof tt.max, ofNothing: typeof tt.sum) =>
  (x: Tensor, axes?: Axes, options?: ReduceOptions): Tensor => {
    const flags = tt.cast(x, "bool");
    return sizeOf(x.shape) > 0
      ? fold(flags, axes, options)
      : tt.cast(ofNothing(flags, axes, options), "bool");
  };

/** Whether some element is not zero. */
export const any = composite("any", truth(tt.max, tt.sum));
/** Whether no element is zero. */
export const all = composite("all", truth(tt.min, tt.prod));

/** The options of `norm`. */
export interface VectorNormOptions extends ReduceOptions {
  /** 2 by default. `Infinity` gives the largest magnitude, and 0 counts the elements that are not zero. */
  readonly p?: number;
}

const NORM_OPTIONS = {
  keepDims: A_BOOLEAN,
  p: ["a number from 0 to Infinity", (p: unknown) => typeof p === "number" && p >= 0],
} as const;

/** `sum(abs(x) ** p) ** (1 / p)`, with no overflow or underflow on the way. */
export const norm = composite(
  "norm",
  (x: Tensor, axes?: Axes, options?: VectorNormOptions): Tensor => {
    const { p = 2, keepDims } = checkOptions("norm", options ?? {}, NORM_OPTIONS);
    const dtype = workingDType("norm", REDUCTIONS.mean, checkTensor("norm", x).dtype);
    if (categoryOf(dtype) === "complex") return normOf(tt.abs(x), p, axes, { keepDims });
    return copyOf(normOf(copyOf(x, computeTypeOf(dtype)), p, axes, { keepDims }), dtype);
  },
  { dtypesOf: "mean" },
);

function normOf(x: Tensor, p: number, axes: Axes | undefined, options: ReduceOptions): Tensor {
  const { dtype, shape } = x;
  const magnitudes = tt.abs(x);
  const total = (terms: Tensor): Tensor => tt.sum(terms, axes, options);
  if (p === 1 || sizeOf(shape) === 0) return total(magnitudes);
  if (p === 0) return total(tt.cast(tt.notEqual(x, 0), dtype));
  if (p === Infinity) return tt.max(magnitudes, axes, options);
  const unscaled = (terms: Tensor): Tensor =>
    p === 2 ? tt.sqrt(total(tt.mul(terms, terms))) : tt.pow(total(tt.pow(terms, p)), 1 / p);
  // Such powers are nearer to 1 than their bases.
  if (p < 1) return unscaled(magnitudes);

  const largest = tt.max(magnitudes, axes, { keepDims: true });
  if (p === 2) {
    // A power of two adds no rounding. It stays well within the normal numbers, as a card needs.
    const most = dtype === "f32" ? 100 : 1000;
    const scale = tt.exp2(tt.neg(clamp(tt.floor(tt.log2(largest)), -most, most)));
    const root = unscaled(tt.mul(x, scale));
    return tt.div(root, tt.reshape(scale, root.shape));
  }
  // A high power overflows unless the largest term is exactly 1.
  const unit = tt.where(tt.logicalAnd(tt.greater(largest, 0), tt.less(largest, Infinity)), largest, 1);
  const root = unscaled(tt.abs(tt.div(x, unit)));
  return tt.mul(root, tt.reshape(unit, root.shape));
}
