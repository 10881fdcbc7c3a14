// Checks on the dtypes, shapes and axes that JavaScript callers pass.
import { expected, TenstileError } from "../support/errors.js";
import { DTYPES, type DType, isDType } from "./dtype.js";
import { formatShape, MAX_RANK, type Shape } from "./shape.js";

export function checkDType(where: string, dtype: unknown): DType {
  if (isDType(dtype)) return dtype;
  throw expected(where, `a dtype (${Object.keys(DTYPES).join(", ")})`, dtype, "INVALID_DTYPE");
}

/** Leaves room to count the bytes of the widest dtype exactly. */
const MAX_ELEMENTS = 2 ** 48;

/** Gives a copy. */
export function checkShape(where: string, shape: unknown): Shape {
  const lengths: unknown[] = Array.isArray(shape) && shape.length <= MAX_RANK ? [...shape] : [undefined];
  if (!lengths.every((length): length is number => Number.isSafeInteger(length) && Number(length) >= 0)) {
    throw expected(where, `a shape of at most ${MAX_RANK} whole numbers`, shape, "INVALID_SHAPE");
  }
  if (lengths.reduce((size, length) => size * Math.max(length, 1), 1) > MAX_ELEMENTS) {
    throw new TenstileError(
      "OUT_OF_MEMORY",
      `${where}: no device can hold a tensor of shape ${formatShape(lengths)}`,
    );
  }
  return lengths.map(Math.abs);
}

/** A negative axis counts from the end. */
export function checkAxis(where: string, axis: unknown, shape: Shape): number {
  const rank = shape.length;
  if (Number.isInteger(axis) && Number(axis) >= -rank && Number(axis) < rank)
    return (Number(axis) + rank) % rank;
  throw expected(where, `an axis of shape ${formatShape(shape)}`, axis, "INVALID_SHAPE");
}

export function checkAxes(where: string, axes: unknown, shape: Shape): number[] {
  const checked = Array.from(Array.isArray(axes) ? axes : [axes], (axis) => checkAxis(where, axis, shape));
  if (new Set(checked).size < checked.length) throw expected(where, "no axis twice", axes, "INVALID_SHAPE");
  return checked;
}
