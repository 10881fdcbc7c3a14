import type { DType } from "../dtype.js";
import { roundFloat } from "../element.js";
import { exponentOf, isNarrowFloat, NARROW_FLOATS } from "../narrow-float.js";

function formatOf(dtype: DType): { exponentBits: number; mantissaBits: number } {
  if (isNarrowFloat(dtype)) return NARROW_FLOATS[dtype];
  const isDouble = dtype === "f64" || dtype === "c128";
  return isDouble ? { exponentBits: 11, mantissaBits: 52 } : { exponentBits: 8, mantissaBits: 23 };
}

/** The gap between neighbouring values of `dtype` at the size of `x`. */
export function ulpOf(x: number, dtype: DType): number {
  const { exponentBits, mantissaBits } = formatOf(dtype);
  const maxExponent = 2 ** (exponentBits - 1) - 1;
  return 2 ** (Math.max(exponentOf(x), 1 - maxExponent) - mantissaBits);
}

/**
 * How far a result is from the exact value, in units in the last place of `dtype`. A wrong NaN or infinity is
 * infinitely far, but an overflow counts as the first value past the largest.
 */
export function ulpError(actual: number, exact: number, dtype: DType): number {
  if (!Number.isFinite(actual) && Object.is(actual, roundFloat(exact, dtype))) return 0;
  if (Number.isNaN(actual) || !Number.isFinite(exact)) return Infinity;
  const overflow = 2 ** (2 ** (formatOf(dtype).exponentBits - 1));
  return (
    Math.abs((Number.isFinite(actual) ? actual : Math.sign(actual) * overflow) - exact) / ulpOf(exact, dtype)
  );
}
