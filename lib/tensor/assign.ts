import { checkAxis } from "../ir/arguments.js";
import { categoryOf, computeTypeOf, type DType } from "../ir/dtype.js";
import { ELEMENTWISE } from "../ir/ops/elementwise.js";
import { promoteWithScalar, workingDType } from "../ir/promotion.js";
import { broadcastsTo, formatShape, type Shape, sizeOf } from "../ir/shape.js";
import { isBroadcast } from "../ir/view.js";
import type { Session } from "../runtime/session.js";
import type { Value } from "../runtime/value.js";
import { A_BOOLEAN, A_NUMBER, ANYTHING, checkOptions } from "../support/arguments.js";
import { TenstileError } from "../support/errors.js";
import { convertChecked } from "./elementwise.js";
import { elementMaker, isScalar, type Scalar } from "./encoding.js";
import { gathered, type Indices, type Integers, indicesInto } from "./indices.js";
import { commonDType, type Operand, operandAs } from "./operands.js";
import { checkTensor, deviceOf, type Tensor } from "./tensor.js";
import { apply, blank, constant, converted, derive, reshaped, stretched } from "./values.js";

export interface AssignOptions {
  /** Scales the value. 1 by default. */
  readonly alpha?: number;
  /** Scales the old contents. With 0, the default, they are not read. */
  readonly beta?: number;
  /** Writes only what `gather(out, indices, axis)` would read. Equal indices add up with a `beta`; without, the last wins. */
  readonly indices?: Integers;
  /** The axis of `indices`. 0 by default. */
  readonly axis?: number;
  /** Promises that no index repeats, which spares a card the launches that look for equal ones. */
  readonly uniqueIndices?: boolean;
}

/** `out = alpha * value + beta * out`, lazily, in the kernel that computes `value`. Gives `out`. */
export function assign(out: Tensor, value: Operand, options: AssignOptions = {}): Tensor {
  const checks = {
    alpha: A_NUMBER,
    beta: A_NUMBER,
    indices: ANYTHING,
    axis: ANYTHING,
    uniqueIndices: A_BOOLEAN,
  };
  const { alpha = 1, beta = 0, uniqueIndices = false } = checkOptions("assign", options, checks);
  const storage = checkTensor("assign", out).storage("assign");
  const device = deviceOf("assign", [out, value, options.indices]);
  if (isBroadcast(out.view)) {
    throw new TenstileError(
      "INVALID_SHAPE",
      `assign: out is a broadcast view, ${formatShape(out.shape)}, whose elements share memory`,
    );
  }

  const { old, axis, indices } = destinationOf(out, options);
  const { shape } = old.type;
  const isPlain = alpha === 1 && beta === 0;
  const dtype = isPlain ? plainDType(out, value) : mixingDType(out, value, alpha, beta);
  let result =
    isScalar(value) && !isPlain
      ? unrounded(value, dtype, device.session)
      : operandAs("assign", value, dtype, device);
  if (!broadcastsTo(result.type.shape, shape)) {
    throw new TenstileError(
      "INVALID_SHAPE",
      `assign: ${formatShape(result.type.shape)} does not broadcast to ${formatShape(shape)}`,
    );
  }
  const mayRepeat = !uniqueIndices && sizeOf(shape) > 0 && indices?.mayRepeat() === true;
  const mayClash = mayRepeat && beta === 0 && sizeOf(result.type.shape) > 1;
  if (mayRepeat && beta !== 0) result = summedOverRepeats(result, shape, out.shape, axis as number, indices);
  result = scaled(result, alpha);
  if (beta !== 0) result = apply("add", result, scaled(converted(old, result.type.dtype), beta));
  result = convertChecked("assign", result, out.dtype);
  if (sizeOf(shape) === 0) return out;

  const base = storage.read();
  const coversAll = !indices && sizeOf(shape) === sizeOf(base.type.shape);
  const inputs = [
    coversAll ? blank(base.session, base.type) : base,
    result,
    ...(indices ? [indices.value] : []),
  ];
  const written = derive({ op: "update", view: out.view, axis, mayClash }, base.type, inputs);
  written.isAssigned = true;
  written.mayFail = indices?.mayFail ?? false;
  storage.write(written);
  return out;
}

/** What is about to be overwritten, and the indices that choose it if there are any. */
function destinationOf(
  out: Tensor,
  options: AssignOptions,
): { old: Value; axis?: number; indices?: Indices } {
  const whole = out.value("assign");
  if (options.indices === undefined) {
    if (options.axis === undefined && options.uniqueIndices === undefined) return { old: whole };
    throw new TenstileError(
      "INVALID_ARGUMENT",
      "assign: axis and uniqueIndices mean nothing without indices",
    );
  }
  const axis = checkAxis("assign", options.axis ?? 0, out.shape);
  const indices = indicesInto("assign", options.indices, out.shape[axis], out.device);
  return { old: gathered("assign", whole, indices, axis), axis, indices };
}

/** Gives each of some equal indices the sum of all their values, in the compute type, so that it is not rounded yet. */
function summedOverRepeats(
  value: Value,
  written: Shape,
  whole: Shape,
  axis: number,
  indices: Indices,
): Value {
  const count = sizeOf(indices.value.type.shape);
  const shape = [sizeOf(whole.slice(0, axis)), count, sizeOf(whole.slice(axis + 1))];
  const terms = reshaped(stretched(converted(value, computeTypeOf(value.type.dtype)), written), shape);
  const sums = derive({ op: "sumRepeats", length: whole[axis] }, terms.type, [
    terms,
    reshaped(indices.value, [count]),
  ]);
  return reshaped(sums, written);
}

/** A tensor is cast to out's dtype at the end. A number must fit it. */
function plainDType(out: Tensor, value: Operand): DType {
  const own = commonDType("assign", [value]);
  return typeof value === "object" ? own : out.dtype;
}

function mixingDType(out: Tensor, value: Operand, alpha: number, beta: number): DType {
  return workingDType(
    "assign",
    ELEMENTWISE.add,
    [alpha, beta].reduce(promoteWithScalar, commonDType("assign", [out, value])),
  );
}

function scaled(value: Value, factor: number): Value {
  return factor === 1 ? value : apply("mul", value, unrounded(factor, value.type.dtype, value.session));
}

/** A number that keeps f32's precision beside a narrower float, as the factors of BLAS do. */
function unrounded(scalar: Scalar, dtype: DType, session: Session): Value {
  const element = elementMaker(
    "assign",
    categoryOf(dtype) === "float" ? computeTypeOf(dtype) : dtype,
  )(scalar);
  return constant(session, { dtype, shape: [] }, element);
}
