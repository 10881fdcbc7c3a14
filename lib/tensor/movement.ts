// Ops that copy elements to new places, bit for bit.

import { checkAxis, checkShape } from "../ir/arguments.js";
import type { Complex } from "../ir/dtype.js";
import { formatShape, type Shape, sameShape, sizeOf, tiledShape } from "../ir/shape.js";
import { contiguousView, sliceView } from "../ir/view.js";
import { expected, TenstileError } from "../support/errors.js";
import { elementMaker, type Scalar } from "./encoding.js";
import { gathered, type Integers, indicesInto } from "./indices.js";
import { commonDType } from "./operands.js";
import { checkTensor, deviceOf, Tensor } from "./tensor.js";
import { blank, constant, converted, derive, filled, updated } from "./values.js";

/** Joins tensors along an axis. */
export function concat(tensors: readonly Tensor[], axis = 0): Tensor {
  if (!Array.isArray(tensors) || tensors.length === 0)
    throw expected("concat", "an array of tensors", tensors);
  const shapes = Array.from(tensors, (x) => checkTensor("concat", x).shape);
  const along = checkAxis("concat", axis, shapes[0]);
  const misfit = shapes.find(
    (shape) => shape.length <= along || !sameShape(shape.with(along, 0), shapes[0].with(along, 0)),
  );
  if (misfit) {
    const pair = `${formatShape(shapes[0])} and ${formatShape(misfit)}`;
    throw new TenstileError("INVALID_SHAPE", `concat: shapes ${pair} differ in more than axis ${along}`);
  }

  const device = deviceOf("concat", tensors);
  const total = shapes.reduce((length, shape) => length + shape[along], 0);
  const type = {
    dtype: commonDType("concat", tensors),
    shape: checkShape("concat", shapes[0].with(along, total)),
  };
  let result = sizeOf(type.shape) === 0 ? filled(device.session, type, 0) : blank(device.session, type);
  let start = 0;
  for (const x of tensors) {
    const part = sliceView(contiguousView(type.shape), along, start, x.shape[along]);
    result = updated(result, part, converted(x.value("concat"), type.dtype));
    start += x.shape[along];
  }
  return new Tensor(device, result);
}

/** `[before, after]` for each axis, or one pair or one number for them all. */
export type Padding = number | readonly [number, number] | readonly (readonly [number, number])[];

/** Surrounds `x` with a value. */
export function pad(x: Tensor, padding: Padding, value: Scalar | Complex = 0): Tensor {
  const inner = checkTensor("pad", x).value("pad");
  const widths = paddingFor(x.shape, padding);
  const shape = checkShape(
    "pad",
    x.shape.map((length, axis) => widths[axis][0] + length + widths[axis][1]),
  );
  const place = x.shape.reduce(
    (view, length, axis) => sliceView(view, axis, widths[axis][0], length),
    contiguousView(shape),
  );
  const background = constant(inner.session, { dtype: x.dtype, shape }, elementMaker("pad", x.dtype)(value));
  return new Tensor(x.device, sameShape(shape, x.shape) ? inner : updated(background, place, inner));
}

function paddingFor(shape: Shape, padding: Padding): readonly (readonly number[])[] {
  const isPair = (pair: unknown): pair is number[] =>
    Array.isArray(pair) &&
    pair.length === 2 &&
    [pair[0], pair[1]].every((width) => Number.isSafeInteger(width) && width >= 0);
  const same = typeof padding === "number" ? [padding, padding] : padding;
  if (isPair(same)) return shape.map(() => same);
  if (Array.isArray(padding) && padding.length === shape.length && Array.from(padding).every(isPair))
    return padding;
  throw expected("pad", `[before, after] for each axis of ${formatShape(shape)}`, padding, "INVALID_SHAPE");
}

/** NumPy's `take`: the indices' axes take the place of `axis`. A negative index counts from the end. */
export function gather(x: Tensor, indices: Integers, axis = 0): Tensor {
  const source = checkTensor("gather", x).value("gather");
  const along = checkAxis("gather", axis, x.shape);
  const chosen = indicesInto("gather", indices, x.shape[along], deviceOf("gather", [x, indices]));
  return new Tensor(x.device, gathered("gather", source, chosen, along));
}

function checkMatrices(where: string, x: Tensor): Shape {
  if (checkTensor(where, x).shape.length >= 2) return x.shape;
  throw expected(where, "a shape of at least two axes", x.shape, "INVALID_SHAPE");
}

/** The tile layout as a plain tensor: the last two axes padded with zeros to 32x32 tiles, each of four 16x16 faces. */
export function tilize(x: Tensor): Tensor {
  const shape = checkShape("tilize", tiledShape(checkMatrices("tilize", x)));
  return new Tensor(x.device, derive({ op: "tilize" }, { dtype: x.dtype, shape }, [x.value("tilize")]));
}

/** Inverts `tilize`, for matrices that had this many rows and columns. */
export function untilize(x: Tensor, rows: number, columns: number): Tensor {
  const shape = checkShape("untilize", [...checkMatrices("untilize", x).slice(0, -2), rows, columns]);
  if (!sameShape(tiledShape(shape), x.shape)) {
    const message = `untilize: ${rows} rows and ${columns} columns tilize to ${formatShape(tiledShape(shape))}, not ${formatShape(x.shape)}`;
    throw new TenstileError("INVALID_SHAPE", message);
  }
  return new Tensor(x.device, derive({ op: "untilize" }, { dtype: x.dtype, shape }, [x.value("untilize")]));
}
