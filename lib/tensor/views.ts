// Views: other windows on the same storage. They copy nothing, and see what `assign` writes.

import { checkAxes, checkAxis, checkShape } from "../ir/arguments.js";
import { broadcastsTo, formatShape, type Shape, sizeOf } from "../ir/shape.js";
import { broadcastView, permuteView, reshapeView, sliceView, type View } from "../ir/view.js";
import { expected, TenstileError } from "../support/errors.js";
import { checkTensor, Tensor } from "./tensor.js";
import { copied } from "./values.js";

function alias(where: string, x: Tensor, view: View): Tensor {
  return new Tensor(x.device, x.storage(where), view);
}

/** One length may be -1, for whatever is left. It is a copy only where no strides can give the shape. */
export function reshape(x: Tensor, shape: Shape): Tensor {
  const size = sizeOf(checkTensor("reshape", x).shape);
  const open = Array.isArray(shape) ? shape.indexOf(-1) : -1;
  const known = checkShape("reshape", open < 0 ? shape : shape.with(open, 1));
  const target = open < 0 ? known : known.with(open, size / sizeOf(known));
  if (sizeOf(target) !== size || !target.every(Number.isInteger)) {
    throw new TenstileError(
      "INVALID_SHAPE",
      `reshape: ${formatShape(x.shape)} does not fit ${formatShape(shape)}`,
    );
  }
  const view = reshapeView(x.view, target);
  return view ? alias("reshape", x, view) : new Tensor(x.device, copied(x.value("reshape"), target));
}

/** Axis `i` of the result is axis `axes[i]` of `x`. */
export function permute(x: Tensor, axes: readonly number[]): Tensor {
  const order = checkAxes("permute", axes, checkTensor("permute", x).shape);
  if (order.length !== x.shape.length) {
    throw expected("permute", `every axis of shape ${formatShape(x.shape)}`, axes, "INVALID_SHAPE");
  }
  return alias("permute", x, permuteView(x.view, order));
}

/** Swaps two axes. Given none it reverses them all, and given an array it is `permute`, as in NumPy. */
export function transpose(x: Tensor, first?: number | readonly number[], second?: number): Tensor {
  const axes = [...checkTensor("transpose", x).shape.keys()];
  if (Array.isArray(first) && second === undefined) return permute(x, first);
  if (first === undefined && second === undefined)
    return alias("transpose", x, permuteView(x.view, axes.reverse()));
  const [a, b] = [first, second].map((axis) => checkAxis("transpose", axis, x.shape));
  return alias("transpose", x, permuteView(x.view, axes.with(a, b).with(b, a)));
}

/** A view that repeats `x` to fill a shape. */
export function broadcastTo(x: Tensor, shape: Shape): Tensor {
  const target = checkShape("broadcastTo", shape);
  if (!broadcastsTo(checkTensor("broadcastTo", x).shape, target)) {
    throw new TenstileError(
      "INVALID_SHAPE",
      `broadcastTo: ${formatShape(x.shape)} does not broadcast to ${formatShape(target)}`,
    );
  }
  return alias("broadcastTo", x, broadcastView(x.view, target));
}

type Bound = number | null | undefined;

/** Python's `start:stop:step`, an index that drops its axis, or null for the whole axis. */
export type Range = readonly [start?: Bound, stop?: Bound, step?: Bound] | Bound;

/** One range for each of the leading axes: `x.slice([1, 3], null, -1)` is NumPy's `x[1:3, :, -1]`. */
export function slice(x: Tensor, ...ranges: Range[]): Tensor {
  if (ranges.length > checkTensor("slice", x).shape.length) {
    throw expected(
      "slice",
      `at most one range for each axis of ${formatShape(x.shape)}`,
      ranges,
      "INVALID_SHAPE",
    );
  }
  const view = ranges.reduce<View>(
    (outer, range, axis) => sliceView(outer, axis, ...resolve(range ?? [], x.shape[axis])),
    x.view,
  );
  const isKept = (_: number, axis: number): boolean => typeof ranges[axis] !== "number";
  return alias("slice", x, {
    ...view,
    shape: view.shape.filter(isKept),
    strides: view.strides.filter(isKept),
  });
}

function resolve(range: NonNullable<Range>, length: number): [start: number, count: number, step: number] {
  if (typeof range === "number") {
    if (Number.isInteger(range) && range >= -length && range < length)
      return [(range + length) % length, 1, 1];
    throw expected("slice", `an index into an axis of ${length}`, range, "OUT_OF_RANGE");
  }
  const isRange =
    Array.isArray(range) && range.length <= 3 && range.every((bound) => Number.isSafeInteger(bound ?? 0));
  if (!isRange || range[2] === 0)
    throw expected("slice", "[start, stop, step] in whole numbers, with a step that is not 0", range);

  const step = range[2] ?? 1;
  const [lowest, highest] = step > 0 ? [0, length] : [-1, length - 1];
  const clamp = (bound: number): number =>
    Math.min(Math.max(bound < 0 ? bound + length : bound, lowest), highest);
  const start = clamp(range[0] ?? (step > 0 ? 0 : length));
  const stop = clamp(range[1] ?? (step > 0 ? length : -length - 1));
  return [start, Math.max(Math.ceil((stop - start) / step), 0), step];
}
