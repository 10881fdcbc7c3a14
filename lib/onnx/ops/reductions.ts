// Reductions, scans and ranking.

import * as tt from "../../index.js";
import { checkAxes } from "../../ir/arguments.js";
import { sizeOf } from "../../ir/shape.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { Call } from "../trace/call.js";
import { as, asFloat, axisOf, extremeOf, inFloat, isFloat, sliceAlong } from "./common.js";
import { NUMBER, NUMBERS, type Op, type Ops, op } from "./definition.js";
import { padAxis } from "./movement.js";

type Fold = (x: Tensor, axes: number[], options: { keepDims: boolean }) => Tensor;

const reduction = (fold: Fold): Op =>
  op(2, { axes: NUMBERS, keepdims: 1, noop_with_empty_axes: 0 }, async (call, attributes) => {
    const x = call.input(0);
    const given = attributes.axes ?? (await call.numbers(1)) ?? [];
    const axes = given.length > 0 || attributes.noop_with_empty_axes ? given : [...x.shape.keys()];
    return as(fold(x, checkAxes("axes", axes, x.shape), { keepDims: attributes.keepdims !== 0 }), x.dtype);
  });

/** Of no elements it is the far end of the dtype. */
const extremum =
  (fold: Fold, side: 1 | -1): Fold =>
  (x, axes, options) => {
    if (sizeOf(x.shape) > 0) return fold(x, axes, options);
    const { dtype, device } = x;
    return tt.full(x.sum(axes, options).shape, extremeOf(dtype, side), { dtype, device });
  };
const largest = extremum(tt.max, -1);

const logSumExp: Fold = (given, axes, options) => {
  const x = asFloat(given);
  const most = largest(x, axes, { keepDims: true });
  const shift = tt.where(most.isFinite(), most, 0);
  const logarithm = x.sub(shift).exp().sum(axes, options).log();
  return logarithm.add(shift.reshape(logarithm.shape));
};

function logAddExp(a: Tensor, b: Tensor): Tensor {
  // Two equal infinities have no difference.
  return a.maximum(b).add(tt.where(a.equal(b), 0, a.sub(b).abs().neg()).exp().log1p());
}

const position = (find: typeof tt.argmax): Op =>
  op(1, { axis: 0, keepdims: 1, select_last_index: 0 }, (call, { axis, keepdims, select_last_index }) => {
    const [x, options] = [call.input(0), { keepDims: keepdims !== 0 }];
    if (!select_last_index) return find(x, axis, options).cast("i64");
    return tt.sub(x.shape[axisOf(x, axis)] - 1, find(x.flip(axis), axis, options)).cast("i64");
  });

/** Each step joins what lies twice as far back. */
function scanned(x: Tensor, axis: number, join: (a: Tensor, b: Tensor) => Tensor): Tensor {
  let totals = x;
  for (let reach = 1; reach < x.shape[axis]; reach *= 2) {
    const [settled, earlier, later] = [[0, reach] as const, [0, -reach] as const, [reach] as const].map(
      (range) => sliceAlong(totals, axis, range),
    );
    totals = tt.concat([settled, join(earlier, later)], axis);
  }
  return totals;
}

const running = (scan: (x: Tensor, axis: number) => Tensor, identity: number): Op =>
  op(2, { exclusive: 0, reverse: 0 }, async (call: Call, { exclusive, reverse }) => {
    const x = call.input(0);
    if (sizeOf(x.shape) === 0) return x;
    const axis = axisOf(x, await call.number(1));
    const turned = (y: Tensor): Tensor => (reverse ? y.flip(axis) : y);
    const terms = exclusive ? padAxis(call, turned(x), axis, [1, -1], identity) : turned(x);
    return turned(as(scan(isFloat(x) ? asFloat(terms) : terms, axis), x.dtype));
  });

export const REDUCTION_OPS: Ops = {
  ArgMax: position(tt.argmax),
  ArgMin: position(tt.argmin),
  CumProd: running((x, axis) => scanned(x, axis, tt.mul), 1),
  CumSum: running(tt.cumsum, 0),
  LogCumSumExp: op(1, { axis: 0 }, (call, { axis }) =>
    inFloat(call.input(0), (x) => scanned(x, axisOf(x, axis), logAddExp)),
  ),
  ReduceL1: reduction((x, ...rest) => x.abs().sum(...rest)),
  ReduceL2: reduction((x, ...rest) => x.norm(...rest)),
  ReduceLogSum: reduction((x, ...rest) =>
    asFloat(x)
      .sum(...rest)
      .log(),
  ),
  ReduceLogSumExp: reduction(logSumExp),
  ReduceMax: reduction(largest),
  ReduceMean: reduction((x, ...rest) => (isFloat(x) ? x : x.cast("f64")).mean(...rest)),
  ReduceMin: reduction(extremum(tt.min, 1)),
  ReduceProd: reduction(tt.prod),
  ReduceSum: reduction(tt.sum),
  ReduceSumSquare: reduction((x, ...rest) => x.mul(x).sum(...rest)),
  TopK: op(
    2,
    { axis: -1, largest: 1, sorted: 1, k: NUMBER },
    async (call, { axis, largest: isLargest, k }) => {
      const reversed = (x: Tensor): Tensor => (isFloat(x) ? x.neg() : x.bitwiseNot());
      const ordered = (x: Tensor): Tensor => (isLargest ? x : reversed(x));
      const { values, indices } = ordered(call.input(0)).topK(k ?? (await call.number(1)), axis);
      return [ordered(values), indices.cast("i64")];
    },
  ),
};
