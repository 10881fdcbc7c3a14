// What several of ONNX's ops share.

import * as tt from "../../index.js";
import { checkAxis } from "../../ir/arguments.js";
import { categoryOf, computeTypeOf, type DType } from "../../ir/dtype.js";
import { castElement } from "../../ir/element.js";
import { sizeOf } from "../../ir/shape.js";
import { TenstileError } from "../../support/errors.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { Range } from "../../tensor/views.js";
import { checkHostSize } from "../trace/static.js";

export const isFloat = ({ dtype }: { readonly dtype: DType }): boolean => categoryOf(dtype) === "float";

/** Unlike `cast`, it leaves a view a view. */
export const as = (x: Tensor, dtype: DType): Tensor => (x.dtype === dtype ? x : x.cast(dtype));

/** Narrow floats become f32, and so do integers of up to 32 bits. */
export function asFloat(x: Tensor): Tensor {
  if (isFloat(x)) return as(x, computeTypeOf(x.dtype));
  return x.cast(x.dtype.endsWith("64") ? "f64" : "f32");
}

/** Has an op of several steps round only once. */
export const inFloat = (x: Tensor, work: (x: Tensor) => Tensor): Tensor => as(work(asFloat(x)), x.dtype);

export const axisOf = (x: { readonly shape: readonly number[] }, axis: number): number =>
  checkAxis("axis", axis, x.shape);

export const sliceAlong = (x: Tensor, axis: number, range: Range): Tensor =>
  x.slice(...new Array<Range>(axisOf(x, axis)).fill(null), range);

/** A vector as the axis `axis` of a tensor of this rank. */
export const alongAxis = (vector: Tensor, axis: number, rank: number): Tensor =>
  vector.reshape([sizeOf(vector.shape), ...new Array<number>(rank - axis - 1).fill(1)]);

/** The axes before `axis` as rows, and the rest as columns. */
export const asMatrix = (x: Tensor, axis: number): Tensor =>
  x.reshape([sizeOf(x.shape.slice(0, axis)), sizeOf(x.shape.slice(axis))]);

export const counting = ({ device }: Pick<Tensor, "device">, length: number): Tensor =>
  tt.arange(checkHostSize(length), { dtype: "i32", device });

export const plus = (x: Tensor, bias: Tensor | undefined): Tensor => (bias ? x.add(bias) : x);
export const times = (x: Tensor, factor: number): Tensor => (factor === 1 ? x : x.mul(factor));

/** The dtype's end on one side. */
export const extremeOf = (dtype: DType, side: 1 | -1): number | bigint =>
  dtype === "bool" ? Number(side > 0) : (castElement(side * Infinity, "f64", dtype) as number | bigint);

export const unsupported = (what: string): TenstileError =>
  new TenstileError("UNSUPPORTED", `${what} is not supported`);

/** For what ONNX asks of a node, where nothing else would notice. */
export function demand(holds: unknown, rule: string): asserts holds {
  if (!holds) throw new TenstileError("INVALID_SHAPE", rule);
}

/** `[batch, tokens, heads * depth]` as `[batch, heads, tokens, depth]`. */
export function splitHeads(x: Tensor, heads = 0): Tensor {
  const [batch, tokens, width] = x.shape;
  demand(x.shape.length === 3 && width % heads === 0, `[${x.shape}] does not split into ${heads} heads`);
  return x.reshape([batch, tokens, heads, width / heads]).transpose(1, 2);
}

export function joinHeads(x: Tensor): Tensor {
  const [batch, heads, tokens, depth] = x.shape;
  return x.transpose(1, 2).reshape([batch, tokens, heads * depth]);
}

/** Parts of these lengths, which must use up the axis. */
export function partsOf(x: Tensor, axis: number, lengths: readonly number[]): Tensor[] {
  let start = 0;
  const parts = lengths.map((length) => {
    start += length;
    return sliceAlong(x, axis, [start - length, start]);
  });
  const isWhole = start === x.shape[axisOf(x, axis)] && lengths.every((length) => length >= 0);
  demand(isWhole, `[${lengths}] are not the parts of axis ${axis} of [${x.shape}]`);
  return parts;
}
