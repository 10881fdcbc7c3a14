// Between a dtype's bytes and JavaScript's values.
import { Float16Array as Float16Ponyfill, isFloat16Array } from "@petamoriken/float16";
import { allocateHost } from "../addon/memory.js";
import { categoryOf, DTYPES, type DType, type Element } from "../ir/dtype.js";
import { isComplex, roundFloat, valueRange } from "../ir/element.js";
import { decodeNarrow, encodeNarrow, isNarrowFloat, type NarrowFloat } from "../ir/narrow-float.js";
import { expected } from "../support/errors.js";

export type TypedArray =
  | Uint8Array
  | Uint8ClampedArray
  | Int8Array
  | Uint16Array
  | Int16Array
  | Uint32Array
  | Int32Array
  | BigUint64Array
  | BigInt64Array
  | Float16Ponyfill
  | Float32Array
  | Float64Array;

/** The engine's own, where it has one. */
const Float16: typeof Float16Ponyfill = Reflect.get(globalThis, "Float16Array") ?? Float16Ponyfill;

type ArrayType = { new (buffer: ArrayBuffer): TypedArray; readonly BYTES_PER_ELEMENT: number };

/** The array that holds each dtype's bits. Complex values are interleaved. */
const RAW_ARRAYS: Readonly<Record<DType, ArrayType>> = {
  u8: Uint8Array,
  i8: Int8Array,
  u16: Uint16Array,
  i16: Int16Array,
  u32: Uint32Array,
  i32: Int32Array,
  u64: BigUint64Array,
  i64: BigInt64Array,
  f32: Float32Array,
  f64: Float64Array,
  bool: Uint8Array,
  f8e4m3: Uint8Array,
  f8e5m2: Uint8Array,
  f16: Uint16Array,
  bf16: Uint16Array,
  c64: Float32Array,
  c128: Float64Array,
};

const DTYPE_OF_ARRAY: ReadonlyMap<unknown, DType> = new Map([
  ["Uint8Array", "u8"],
  ["Uint8ClampedArray", "u8"],
  ["Int8Array", "i8"],
  ["Uint16Array", "u16"],
  ["Int16Array", "i16"],
  ["Uint32Array", "u32"],
  ["Int32Array", "i32"],
  ["BigUint64Array", "u64"],
  ["BigInt64Array", "i64"],
  ["Float16Array", "f16"],
  ["Float32Array", "f32"],
  ["Float64Array", "f64"],
]);

/** Undefined for what is no typed array. */
export function dtypeOfArray(value: unknown): DType | undefined {
  if (isFloat16Array(value)) return "f16";
  return ArrayBuffer.isView(value) ? DTYPE_OF_ARRAY.get(Reflect.get(value, Symbol.toStringTag)) : undefined;
}

export function bytesOfArray({ buffer, byteOffset, byteLength }: TypedArray | DataView): Uint8Array {
  return byteLength === 0 ? new Uint8Array() : new Uint8Array(buffer, byteOffset, byteLength);
}

export function copyToHost(bytes: Uint8Array): ArrayBuffer {
  const copy = allocateHost(bytes.length);
  new Uint8Array(copy).set(bytes);
  return copy;
}

/** The dtype of the array that `data()` gives. */
export function arrayDType(dtype: DType): DType {
  if (dtype === "bool") return "u8";
  if (dtype === "c128") return "f64";
  return dtype === "c64" || isWidened(dtype) ? "f32" : dtype;
}

/** JavaScript has no array for these, so they are read as f32. */
export function isWidened(dtype: DType): dtype is Exclude<NarrowFloat, "f16"> {
  return isNarrowFloat(dtype) && dtype !== "f16";
}

export function toTypedArray(bytes: ArrayBuffer, dtype: DType): TypedArray {
  if (isWidened(dtype)) return widen(bytes, dtype);
  return dtype === "f16" ? new Float16(bytes) : new RAW_ARRAYS[dtype](bytes);
}

const decodingTables = new Map<NarrowFloat, Float32Array>();

function widen(bytes: ArrayBuffer, dtype: NarrowFloat): Float32Array {
  const length = 2 ** (8 * DTYPES[dtype].bytes);
  const table =
    decodingTables.get(dtype) ?? Float32Array.from({ length }, (_, bits) => decodeNarrow(bits, dtype));
  decodingTables.set(dtype, table);
  const raw = new RAW_ARRAYS[dtype](bytes) as Uint8Array | Uint16Array;
  const wide = new Float32Array(allocateHost(raw.length * Float32Array.BYTES_PER_ELEMENT));
  for (let i = 0; i < raw.length; i++) wide[i] = table[raw[i]];
  return wide;
}

export function decodeElements(bytes: ArrayBuffer, dtype: DType): Element[] {
  const array = isNarrowFloat(dtype) ? widen(bytes, dtype) : new RAW_ARRAYS[dtype](bytes);
  if (categoryOf(dtype) !== "complex") return Array.from({ length: array.length }, (_, i) => array[i]);
  const parts = array as Float32Array | Float64Array;
  return Array.from({ length: parts.length / 2 }, (_, i) => ({ re: parts[2 * i], im: parts[2 * i + 1] }));
}

export function encodeElements(where: string, values: ArrayLike<unknown>, dtype: DType): ArrayBuffer {
  const bytes = allocateHost(values.length * DTYPES[dtype].bytes);
  const raw = new RAW_ARRAYS[dtype](bytes) as { [index: number]: number | bigint };
  const toElement = elementMaker(where, dtype);
  const narrow = isNarrowFloat(dtype) ? dtype : undefined;
  for (let i = 0; i < values.length; i++) {
    const value = values[i];
    const element = narrow && typeof value === "number" ? value : toElement(value);
    if (typeof element === "object") [raw[2 * i], raw[2 * i + 1]] = [element.re, element.im];
    else raw[i] = narrow ? encodeNarrow(Number(element), narrow) : element;
  }
  return bytes;
}

/** Floats round to the dtype. Anything else that it cannot hold exactly is an error. */
export function elementMaker(where: string, dtype: DType): (value: unknown) => Element {
  const category = categoryOf(dtype);
  const { min, max } = valueRange(dtype);
  const isWide = DTYPES[dtype].bytes === 8;
  return (value) => {
    if (category === "complex" && isComplex(value))
      return { re: roundFloat(value.re, dtype), im: roundFloat(value.im, dtype) };
    if (!isScalar(value)) throw expected(where, `a number for ${dtype}`, value, "INVALID_DTYPE");
    if (category === "float") return roundFloat(Number(value), dtype);
    if (category === "complex") return { re: roundFloat(Number(value), dtype), im: 0 };
    const whole = typeof value === "boolean" ? Number(value) : value;
    if ((typeof whole === "number" && !Number.isInteger(whole)) || whole < min || whole > max) {
      throw expected(where, `a whole number from ${min} to ${max} for ${dtype}`, value, "OUT_OF_RANGE");
    }
    return isWide ? BigInt(whole) : Number(whole) + 0;
  };
}

export type Scalar = number | bigint | boolean;

export function isScalar(value: unknown): value is Scalar {
  return typeof value === "number" || typeof value === "bigint" || typeof value === "boolean";
}

/** The value of all the elements, if they are floats and have the same one. It stops at the first that differs. */
export function uniformValueOf(bytes: ArrayBuffer, dtype: DType): number | undefined {
  if (categoryOf(dtype) !== "float" || bytes.byteLength === 0) return undefined;
  const raw = new RAW_ARRAYS[dtype](bytes) as Float64Array;
  for (let i = 1; i < raw.length; i++) if (!Object.is(raw[i], raw[0])) return undefined;
  return isNarrowFloat(dtype) ? decodeNarrow(raw[0], dtype) : raw[0];
}
