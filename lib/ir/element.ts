// Single elements: how they round, wrap and convert.
import { TenstileError } from "../support/errors.js";
import {
  type Complex,
  categoryOf,
  computeTypeOf,
  DTYPES,
  type DType,
  type Element,
  isSigned,
} from "./dtype.js";
import { decodeNarrow, encodeNarrow, isNarrowFloat } from "./narrow-float.js";

export function isComplex(value: unknown): value is Complex {
  const parts = value as Partial<Complex> | null;
  return typeof value === "object" && typeof parts?.re === "number" && typeof parts.im === "number";
}

export function integerRange(dtype: DType): { min: bigint; max: bigint } {
  const values = 1n << BigInt(DTYPES[dtype].bytes * 8);
  return isSigned(dtype) ? { min: -values / 2n, max: values / 2n - 1n } : { min: 0n, max: values - 1n };
}

/** The values of an integer dtype or bool, which uses less than its byte holds. */
export function valueRange(dtype: DType): { min: bigint; max: bigint } {
  return dtype === "bool" ? { min: 0n, max: 1n } : integerRange(dtype);
}

/** Of an integer dtype or bool. A 64-bit one is rounded up. */
export function largestMagnitude(dtype: DType): number {
  const { min, max } = valueRange(dtype);
  return Math.max(-Number(min), Number(max));
}

export function overflowOf(op: string, dtype: DType): TenstileError {
  const wider = DTYPES[dtype].bytes === 8 ? "f64" : "i64 or a float";
  return new TenstileError(
    "OUT_OF_RANGE",
    `${op}: a result does not fit in ${dtype}. Cast to ${wider} first`,
  );
}

export function wrapInteger(value: bigint, dtype: DType): Element {
  const bits = DTYPES[dtype].bytes * 8;
  const wrapped = isSigned(dtype) ? BigInt.asIntN(bits, value) : BigInt.asUintN(bits, value);
  return bits === 64 ? wrapped : Number(wrapped);
}

export function roundFloat(x: number, dtype: DType): number {
  if (isNarrowFloat(dtype)) return decodeNarrow(encodeNarrow(x, dtype), dtype);
  return dtype === "f32" || dtype === "c64" ? Math.fround(x) : x;
}

/** A float or complex value at the precision that its dtype is computed in. */
export function roundToComputeType(value: Element, dtype: DType): Element {
  const computeType = computeTypeOf(dtype);
  if (isComplex(value))
    return { re: roundFloat(value.re, computeType), im: roundFloat(value.im, computeType) };
  return typeof value === "number" ? roundFloat(value, computeType) : value;
}

/** What the `cast` op does to one element; lib/compiler/kernel.ts states the rules. */
export function castElement(value: Element, from: DType, to: DType): Element {
  const category = categoryOf(to);
  if (isComplex(value)) {
    return category === "bool" ? Number(value.re !== 0 || value.im !== 0) : roundToComputeType(value, to);
  }
  if (category === "bool") return Number(Number(value) !== 0);
  const wasFloat = categoryOf(from) === "float";
  if (category === "integer") return wrapInteger(wasFloat ? saturate(Number(value), to) : BigInt(value), to);
  const isDouble = to === "f64" || to === "c128";
  const real = roundFloat(wasFloat || isDouble ? Number(value) : integerToF32(BigInt(value)), to);
  return category === "complex" ? { re: real, im: 0 } : real;
}

function saturate(x: number, dtype: DType): bigint {
  const { min, max } = integerRange(dtype);
  if (Number.isNaN(x)) return 0n;
  if (x <= min) return min;
  return x >= max ? max : BigInt(Math.trunc(x));
}

function integerToF32(value: bigint): number {
  // Bits that a double would round away are kept as one sticky bit, or the value would be rounded twice.
  const tooWide = value > Number.MAX_SAFE_INTEGER || value < Number.MIN_SAFE_INTEGER;
  return Math.fround(Number(tooWide && value & 0xfffn ? (value & ~0xfffn) | 0x800n : value));
}

export function formatElement(value: Element): string {
  if (isComplex(value)) return `(${formatElement(value.re)}, ${formatElement(value.im)})`;
  return Object.is(value, -0) ? "-0" : String(value);
}
