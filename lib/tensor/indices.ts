import { checkShape } from "../arguments.js";
import { expected, TenstileError } from "../errors.js";
import { toTypedArray } from "../formats/encoding.js";
import { categoryOf, isSigned, laneOf } from "../graph/dtype.js";
import { gatheredShape } from "../graph/node.js";
import { sizeOf } from "../graph/shape.js";
import type { Device } from "../runtime/device.js";
import type { Value } from "../runtime/value.js";
import { literal, type TensorValues } from "./create.js";
import { apply } from "./elementwise.js";
import { Tensor } from "./tensor.js";
import { converted, derive, filled } from "./values.js";

/** A tensor of any integer dtype, or whole numbers in any form that `tensor` takes. */
export type Integers = Tensor | TensorValues;

function integerValue(where: string, integers: Integers, device: Device): Value {
  if (!(integers instanceof Tensor)) return literal(where, integers, device.session, { dtype: "i32" });
  if (categoryOf(integers.dtype) === "integer") return integers.value(where);
  throw expected(where, "a tensor of integers", integers.dtype, "INVALID_DTYPE");
}

/** Wider values saturate: wrapping could turn one that is far out of range into a valid one. */
function saturated(value: Value): Value {
  const { dtype } = value.type;
  if (laneOf(dtype) === "i32") return converted(value, "i32");
  const bound = (limit: number): Value => filled(value.session, { dtype, shape: [] }, limit);
  const capped = apply("minimum", value, bound(2 ** 31 - 1));
  return converted(isSigned(dtype) ? apply("maximum", capped, bound(-(2 ** 31))) : capped, "i32");
}

export function asI32(where: string, integers: Integers, device: Device): Value {
  return saturated(integerValue(where, integers, device));
}

export interface Indices {
  readonly value: Value;
  /** They were not known yet, so it is left to a kernel to check them. */
  readonly mayFail: boolean;
}

/** i32 indices into an axis. */
export function indicesInto(where: string, indices: Integers, length: number, device: Device): Indices {
  const value = integerValue(where, indices, device);
  const known = knownElements(value);
  for (const index of known ?? (length === 0 ? [0] : [])) {
    if (index >= -length && index < length) continue;
    throw new TenstileError("OUT_OF_RANGE", `${where}: index ${index} is outside an axis of ${length}`);
  }
  return { value: saturated(value), mayFail: known === undefined };
}

export function gathered(where: string, source: Value, indices: Indices, axis: number): Value {
  const { dtype, shape } = source.type;
  const type = { dtype, shape: checkShape(where, gatheredShape(shape, axis, indices.value.type.shape)) };
  const result = derive({ op: "gather", axis }, type, [source, indices.value]);
  result.mayFail = indices.mayFail;
  return result;
}

function knownElements({ state, type, uniform }: Value): Iterable<number | bigint> | undefined {
  if (sizeOf(type.shape) === 0) return [];
  if (state.kind === "host") return toTypedArray(state.bytes, type.dtype);
  return uniform === undefined ? undefined : [uniform];
}
