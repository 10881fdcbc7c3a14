export type Category = "bool" | "integer" | "float" | "complex";

/** The types that arithmetic is done in. A narrower dtype widens to its compute type when loaded. */
export type ComputeType = "bool" | "i32" | "u32" | "i64" | "u64" | "f32" | "f64" | "c64" | "c128";

interface DTypeInfo {
  readonly category: Category;
  readonly bytes: number;
  readonly computeType: ComputeType;
}

export const DTYPES = {
  bool: { category: "bool", bytes: 1, computeType: "bool" },
  u8: { category: "integer", bytes: 1, computeType: "i32" },
  i8: { category: "integer", bytes: 1, computeType: "i32" },
  u16: { category: "integer", bytes: 2, computeType: "i32" },
  i16: { category: "integer", bytes: 2, computeType: "i32" },
  u32: { category: "integer", bytes: 4, computeType: "u32" },
  i32: { category: "integer", bytes: 4, computeType: "i32" },
  u64: { category: "integer", bytes: 8, computeType: "u64" },
  i64: { category: "integer", bytes: 8, computeType: "i64" },
  f8e4m3: { category: "float", bytes: 1, computeType: "f32" },
  f8e5m2: { category: "float", bytes: 1, computeType: "f32" },
  f16: { category: "float", bytes: 2, computeType: "f32" },
  bf16: { category: "float", bytes: 2, computeType: "f32" },
  f32: { category: "float", bytes: 4, computeType: "f32" },
  f64: { category: "float", bytes: 8, computeType: "f64" },
  c64: { category: "complex", bytes: 8, computeType: "c64" },
  c128: { category: "complex", bytes: 16, computeType: "c128" },
} as const satisfies Record<string, DTypeInfo>;

/** The type of a tensor's elements. */
export type DType = keyof typeof DTYPES;

/** A complex number. */
export interface Complex {
  readonly re: number;
  readonly im: number;
}

/** One element: a bigint for i64 and u64, a pair for the complex dtypes, else a number (bool is 0 or 1). */
export type Element = number | bigint | Complex;

export function isDType(name: unknown): name is DType {
  return typeof name === "string" && Object.hasOwn(DTYPES, name);
}

export function categoryOf(dtype: DType): Category {
  return DTYPES[dtype].category;
}

export function computeTypeOf(dtype: DType): ComputeType {
  return DTYPES[dtype].computeType;
}

export function isSigned(integer: DType): boolean {
  return integer.startsWith("i");
}
