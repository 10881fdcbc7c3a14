// Tensors from JavaScript's values.
import { isAnyArrayBuffer } from "node:util/types";
import { allocateHost } from "../addon/memory.js";
import { checkDType, checkShape } from "../ir/arguments.js";
import type { Complex, DType } from "../ir/dtype.js";
import { isComplex } from "../ir/element.js";
import {
  bytesOf,
  formatShape,
  formatType,
  MAX_RANK,
  type Shape,
  sizeOf,
  type TensorType,
} from "../ir/shape.js";
import { checkDevice, type Device } from "../runtime/device.js";
import type { Session } from "../runtime/session.js";
import { Value } from "../runtime/value.js";
import { ANYTHING, checkOptions } from "../support/arguments.js";
import { expected, TenstileError } from "../support/errors.js";
import {
  bytesOfArray,
  copyToHost,
  dtypeOfArray,
  elementMaker,
  encodeElements,
  type Scalar,
  type TypedArray,
  uniformValueOf,
} from "./encoding.js";
import { Tensor } from "./tensor.js";
import { constant, filled } from "./values.js";

export interface CreateOptions {
  /** The dtype of the elements. */
  readonly dtype?: DType;
  /** An open device or the name of one. With none, the tensor is on the default device. */
  readonly device?: Device | string;
}

export interface TensorOptions extends CreateOptions {
  /** The shape to give the values, which are taken in row-major order. */
  readonly shape?: Shape;
}

export type TensorValues = Scalar | Complex | TypedArray | readonly TensorValues[];

const CREATE_OPTIONS = { dtype: ANYTHING, device: ANYTHING };
const TENSOR_OPTIONS = { ...CREATE_OPTIONS, shape: ANYTHING };

/** A tensor of a number, nested arrays or a typed array, which is copied. Numbers default to f32. */
export function tensor(values: TensorValues, options: TensorOptions = {}): Tensor {
  const device = checkDevice("tensor", checkOptions("tensor", options, TENSOR_OPTIONS).device);
  return new Tensor(device, literal("tensor", values, device.session, options));
}

export function literal(
  where: string,
  values: TensorValues,
  session: Session,
  options: TensorOptions,
): Value {
  const { elements, shape: ownShape, dtype: ownDType } = flatten(where, values);
  const type = {
    dtype: checkDType(where, options.dtype ?? ownDType),
    shape: checkShape(where, options.shape ?? ownShape),
  };
  if (sizeOf(type.shape) !== elements.length) {
    const message = `${where}: shape ${formatShape(type.shape)} needs ${sizeOf(type.shape)} values, received ${elements.length}`;
    throw new TenstileError("INVALID_SHAPE", message);
  }
  if (ownShape.length === 0) return constant(session, type, elementMaker(where, type.dtype)(values));
  const isRaw = dtypeOfArray(elements) === type.dtype;
  const bytes = isRaw
    ? copyToHost(bytesOfArray(elements as TypedArray))
    : encodeElements(where, elements, type.dtype);
  return hostValue(session, type, bytes);
}

/** Takes the bytes over. */
export function hostValue(session: Session, type: TensorType, bytes: ArrayBuffer): Value {
  if (bytes.byteLength === 0) return filled(session, type, 0);
  if (type.dtype === "bool") {
    const flags = new Uint8Array(bytes);
    for (let i = 0; i < flags.length; i++) if (flags[i] > 1) flags[i] = 1;
  }
  const value = new Value(session, type, { kind: "host", bytes });
  value.uniform = uniformValueOf(bytes, type.dtype);
  return value;
}

function isList(value: unknown): value is ArrayLike<unknown> {
  return Array.isArray(value) || dtypeOfArray(value) !== undefined;
}

function flatten(where: string, values: unknown): TensorType & { elements: ArrayLike<unknown> } {
  const shape: number[] = [];
  let dtype: DType | undefined;
  let first = values;
  for (; isList(first) && shape.length <= MAX_RANK; first = first[0]) {
    shape.push(first.length);
    dtype = dtypeOfArray(first);
  }
  checkShape(where, shape);
  dtype ??= defaultDType(first);
  if (shape.length === 1) return { elements: values as ArrayLike<unknown>, shape, dtype };

  let elements = [values];
  for (const [axis, length] of shape.entries()) {
    const lists = elements;
    elements = [];
    for (const list of lists) {
      if (!isList(list) || list.length !== length) {
        throw expected(where, `${length} values in every array along axis ${axis}`, list, "INVALID_SHAPE");
      }
      for (let i = 0; i < length; i++) elements.push(list[i]);
    }
  }
  return { elements, shape, dtype };
}

export function defaultDType(value: unknown): DType {
  if (typeof value === "boolean") return "bool";
  if (typeof value === "bigint") return "i64";
  return isComplex(value) ? "c64" : "f32";
}

/** A tensor of little-endian, row-major bytes, which are copied. Without a shape it has one axis. */
export function fromBytes(
  bytes: ArrayBufferLike | ArrayBufferView,
  options: TensorOptions & { dtype: DType },
): Tensor {
  const device = checkDevice("fromBytes", checkOptions("fromBytes", options, TENSOR_OPTIONS).device);
  const dtype = checkDType("fromBytes", options.dtype);
  const isView = ArrayBuffer.isView(bytes) || dtypeOfArray(bytes) !== undefined;
  if (!isView && !isAnyArrayBuffer(bytes)) throw expected("fromBytes", "a buffer or a view of one", bytes);
  const source = bytesOfArray(
    (isView ? bytes : { buffer: bytes, byteOffset: 0, byteLength: bytes.byteLength }) as DataView,
  );
  const count = Math.ceil(source.length / bytesOf({ dtype, shape: [] }));
  const type = { dtype, shape: checkShape("fromBytes", options.shape ?? [count]) };
  if (bytesOf(type) !== source.length) {
    throw expected(
      "fromBytes",
      `${bytesOf(type)} bytes for ${formatType(type)}`,
      source.length,
      "INVALID_SHAPE",
    );
  }
  return new Tensor(device, hostValue(device.session, type, copyToHost(source)));
}

function uniform(where: string, shape: Shape, value: unknown, options: CreateOptions): Tensor {
  const device = checkDevice(where, checkOptions(where, options, CREATE_OPTIONS).device);
  const type = {
    dtype: checkDType(where, options.dtype ?? defaultDType(value)),
    shape: checkShape(where, shape),
  };
  return new Tensor(device, constant(device.session, type, elementMaker(where, type.dtype)(value)));
}

/** A tensor whose every element is `value`. A number gives f32 by default. */
export function full(shape: Shape, value: Scalar | Complex, options: CreateOptions = {}): Tensor {
  return uniform("full", shape, value, options);
}

/** A tensor of zeros, in f32 by default. */
export function zeros(shape: Shape, options: CreateOptions = {}): Tensor {
  return uniform("zeros", shape, 0, options);
}

/** A tensor of ones, in f32 by default. */
export function ones(shape: Shape, options: CreateOptions = {}): Tensor {
  return uniform("ones", shape, 1, options);
}

/** The numbers from `start` (0) up to but not including `stop`, `step` (1) apart. */
export function arange(stop: number, options?: CreateOptions): Tensor;
export function arange(start: number, stop: number, options?: CreateOptions): Tensor;
export function arange(start: number, stop: number, step: number, options?: CreateOptions): Tensor;
export function arange(...given: (number | CreateOptions | undefined)[]): Tensor {
  const options = (typeof given.at(-1) === "number" ? undefined : given.pop()) ?? {};
  const device = checkDevice(
    "arange",
    checkOptions("arange", options as CreateOptions, CREATE_OPTIONS).device,
  );
  const [start, stop, step = 1] = (given.length === 1 ? [0, ...given] : given) as number[];
  if (given.length > 3 || ![start, stop, step].every(Number.isFinite) || step === 0) {
    throw expected("arange", "finite bounds and a step that is not 0", given);
  }
  const [length] = checkShape("arange", [Math.max(Math.ceil((stop - start) / step), 0)]);
  const values = new Float64Array(allocateHost(length * Float64Array.BYTES_PER_ELEMENT));
  for (let i = 0; i < length; i++) values[i] = start + i * step;
  return new Tensor(
    device,
    literal("arange", values, device.session, { dtype: (options as CreateOptions).dtype ?? "f32" }),
  );
}
