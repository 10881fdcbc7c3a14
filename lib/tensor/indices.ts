import { checkShape } from "../ir/arguments.js";
import { categoryOf } from "../ir/dtype.js";
import { integerRange, wrapInteger } from "../ir/element.js";
import { gatheredShape } from "../ir/ops/movement.js";
import { sizeOf } from "../ir/shape.js";
import type { Device } from "../runtime/device.js";
import type { Value } from "../runtime/value.js";
import { expected, TenstileError } from "../support/errors.js";
import { literal, type TensorValues } from "./create.js";
import { toTypedArray } from "./encoding.js";
import { Tensor } from "./tensor.js";
import { apply, constant, converted, derive } from "./values.js";

/** A tensor of any integer dtype, or whole numbers in any form that `tensor` takes. */
export type Integers = Tensor | TensorValues;

type IndexDType = "i32" | "i64";

function integerValue(where: string, integers: Integers, dtype: IndexDType, device: Device): Value {
  if (!(integers instanceof Tensor)) return literal(where, integers, device.session, { dtype });
  if (categoryOf(integers.dtype) === "integer") return integers.value(where);
  throw expected(where, "a tensor of integers", integers.dtype, "INVALID_DTYPE");
}

/** Wider values saturate: wrapping could turn one that is far out of range into a valid one. */
function saturated(value: Value, to: IndexDType): Value {
  const { dtype } = value.type;
  const [own, wanted] = [integerRange(dtype), integerRange(to)];
  const bound = (limit: bigint): Value =>
    constant(value.session, { dtype, shape: [] }, wrapInteger(limit, dtype));
  const capped = own.max > wanted.max ? apply("minimum", value, bound(wanted.max)) : value;
  return converted(own.min < wanted.min ? apply("maximum", capped, bound(wanted.min)) : capped, to);
}

export function asI32(where: string, integers: Integers, device: Device): Value {
  return saturated(integerValue(where, integers, "i32", device), "i32");
}

export interface Indices {
  readonly value: Value;
  /** They were not known yet, so it is left to a kernel to check them. */
  readonly mayFail: boolean;
  /** Whether two of them could choose the same element. */
  mayRepeat(): boolean;
}

/** Indices into an axis: i32, unless that cannot reach its end. */
export function indicesInto(where: string, indices: Integers, length: number, device: Device): Indices {
  const dtype = length < 2 ** 31 ? "i32" : "i64";
  const value = integerValue(where, indices, dtype, device);
  const known = knownElements(value);
  for (const index of known ?? (length === 0 ? [0] : [])) {
    if (index >= -length && index < length) continue;
    throw new TenstileError("OUT_OF_RANGE", `${where}: index ${index} is outside an axis of ${length}`);
  }
  const count = sizeOf(value.type.shape);
  const mayRepeat = (): boolean => count > 1 && (known?.length !== count || !areDistinct(known, length));
  return { value: saturated(value, dtype), mayFail: known === undefined, mayRepeat };
}

function areDistinct(indices: Known, length: number): boolean {
  const places = new Float64Array(indices.length);
  for (let i = 0; i < places.length; i++) places[i] = (Number(indices[i]) + length) % length;
  return places.sort().every((place, i) => i === 0 || place !== places[i - 1]);
}

export function gathered(where: string, source: Value, indices: Indices, axis: number): Value {
  const { dtype, shape } = source.type;
  const type = { dtype, shape: checkShape(where, gatheredShape(shape, axis, indices.value.type.shape)) };
  const result = derive({ op: "gather", axis }, type, [source, indices.value]);
  result.mayFail = indices.mayFail;
  return result;
}

type Known = ArrayLike<number | bigint> & Iterable<number | bigint>;

function knownElements({ state, type, uniform }: Value): Known | undefined {
  if (sizeOf(type.shape) === 0) return [];
  if (state.kind === "host") return toTypedArray(state.bytes, type.dtype);
  return uniform === undefined ? undefined : [uniform];
}
