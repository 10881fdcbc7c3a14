// The dtype that an op works in when its operands differ. docs/api.md has the rules as a table.
import { TenstileError } from "../support/errors.js";
import { type Category, categoryOf, DTYPES, type DType, isSigned } from "./dtype.js";
import type { Meanings } from "./ops/elementwise.js";

const RANK: Readonly<Record<Category, number>> = { bool: 0, integer: 1, float: 2, complex: 3 };
const SIGNED_ABOVE: Readonly<Partial<Record<DType, DType>>> = {
  u8: "i16",
  u16: "i32",
  u32: "i64",
  u64: "f64",
};

export function promote(a: DType, b: DType): DType {
  if (a === b) return a;
  if (RANK[categoryOf(a)] < RANK[categoryOf(b)]) return promote(b, a);
  if (categoryOf(a) !== categoryOf(b)) return a === "c64" && b === "f64" ? "c128" : a;

  const wide = DTYPES[a].bytes < DTYPES[b].bytes ? b : a;
  const sameWidth = DTYPES[a].bytes === DTYPES[b].bytes;
  if (categoryOf(a) !== "integer") return sameWidth ? "f32" : wide;
  if (isSigned(a) === isSigned(b) || (isSigned(wide) && !sameWidth)) return wide;
  return SIGNED_ABOVE[isSigned(a) ? b : a] as DType;
}

/** The float that integers or bools become where an op needs one. */
export function floatFor(integer: DType): DType {
  return DTYPES[integer].bytes === 8 ? "f64" : "f32";
}

/** A JS value takes the tensor's dtype, unless that is of a lower category than the value needs. */
export function promoteWithScalar(dtype: DType, scalar: number | bigint | boolean): DType {
  if (typeof scalar === "boolean" || RANK[categoryOf(dtype)] >= RANK.float) return dtype;
  if (typeof scalar === "number" && !Number.isInteger(scalar)) return floatFor(dtype);
  if (dtype !== "bool") return dtype;
  return typeof scalar === "bigint" ? "i64" : "i32";
}

export type Categories = Readonly<Partial<Record<keyof Meanings, unknown>>>;

export const ANY_NUMBER = { integer: true, float: true, complex: true } as const;
export const ORDERED = { bool: true, integer: true, float: true } as const;
export const FLOAT = { float: true } as const;
export const FLOAT_OR_COMPLEX = { float: true, complex: true } as const;

/** The dtype in which an op defined on these categories takes operands of `dtype`, if it takes them at all. */
export function acceptedDType(defined: Categories, dtype: DType): DType | undefined {
  const category = categoryOf(dtype);
  if (defined[category]) return dtype;
  if (category === "bool" && defined.integer) return "i32";
  if (RANK[category] < RANK.float && defined.float) return floatFor(dtype);
  return defined.bool && !defined.integer ? "bool" : undefined;
}

export function workingDType(op: string, defined: Categories, dtype: DType): DType {
  const accepted = acceptedDType(defined, dtype);
  if (accepted) return accepted;
  throw new TenstileError(
    "INVALID_DTYPE",
    `${op} is not defined on ${categoryOf(dtype)} input, received ${dtype}`,
  );
}
