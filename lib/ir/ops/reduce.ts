import { categoryOf, computeTypeOf, type DType, type Element } from "../dtype.js";
import { overflowOf, wrapInteger } from "../element.js";
import { ANY_NUMBER, FLOAT, FLOAT_OR_COMPLEX, ORDERED } from "../promotion.js";
import { linesAlong, pick } from "../reference/arrays.js";
import { fold } from "../reference/elementwise.js";
import { centred, rootMeanSquare } from "../reference/statistics.js";
import { formatShape } from "../shape.js";
import type { OpDefinition, Values } from "./definition.js";

/** The categories that each is defined on. */
export const REDUCTIONS = {
  sum: ANY_NUMBER,
  prod: ANY_NUMBER,
  mean: FLOAT_OR_COMPLEX,
  max: ORDERED,
  min: ORDERED,
  argmax: ORDERED,
  var: FLOAT,
  std: FLOAT,
} as const;

export type ReduceOp = keyof typeof REDUCTIONS;

/**
 * Folds its input over `axes`. Integer sums and products wrap in the input's compute type. max, min and argmax let NaN
 * win, and argmax gives the first winner's row-major position among the axes, as i32.
 */
export interface Reduce {
  readonly op: "reduce";
  readonly kind: ReduceOp;
  /** Ascending, and never none. */
  readonly axes: readonly number[];
  /** var and std divide by `max(count - correction, 0)`. */
  readonly correction: number;
  /** A sum, mean or product of any integers or bools that does not wrap: it is right, or OUT_OF_RANGE. */
  readonly isExact?: boolean;
}

export const reduce = {
  arity: () => 1,
  anchor: {
    reads: "prologue",
    writes: "epilogue",
    shape: ({ axes, inputs }) => inputs[0].shape.map((length, axis) => (axes.includes(axis) ? 1 : length)),
  },
  *rules({ kind, axes, isExact, dtype, inputs: [x] }) {
    const category = categoryOf(x.dtype);
    if (isExact) yield [category === "integer" || category === "bool", "the input must be integers or bools"];
    else {
      yield [category in REDUCTIONS[kind], `the op must be defined on ${x.dtype}`];
      const fits = kind === "argmax" ? dtype === "i32" : [dtype, computeTypeOf(dtype)].includes(x.dtype);
      yield [fits, "the dtype must be the reduction's"];
    }
    yield [axes.length > 0 && axes.every((axis) => axis in x.shape), "the axes must exist"];
  },
  attributes: ({ axes, correction, isExact }) => [
    `axes ${formatShape(axes)}`,
    ...(correction ? [`correction ${correction}`] : []),
    ...(isExact ? ["exact"] : []),
  ],
  reference: ({ kind, axes, correction, isExact, dtype, inputs: [x] }, [values]) =>
    linesAlong(x.shape, axes).map((line) =>
      isExact
        ? exactly(kind, pick(values, line), dtype)
        : FOLDS[kind](pick(values, line), x.dtype, correction),
    ),
  mayFail: ({ kind, isExact }) => isExact === true && kind !== "mean",
} satisfies OpDefinition<Reduce>;

const FOLDS: Record<ReduceOp, (values: Values, dtype: DType, correction: number) => Element> = {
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

function deviation(values: Values, correction: number): number {
  return rootMeanSquare(centred(values as number[]), Math.max(values.length - correction, 0));
}

function exactly(kind: ReduceOp, values: Values, dtype: DType): Element {
  const integers = (values as readonly (number | bigint)[]).map(BigInt);
  const total = integers.reduce((a, b) => (kind === "prod" ? a * b : a + b));
  return kind === "mean" ? Number(total) / values.length : exactResult(kind, total, dtype);
}

export function exactResult(op: string, total: bigint, dtype: DType): Element {
  const result = wrapInteger(total, dtype) as number | bigint;
  if (BigInt(result) !== total) throw overflowOf(op, dtype);
  return result;
}
