export type Category = "bool" | "integer" | "float" | "complex";

/** The types that arithmetic is done in. A narrower dtype widens to its lane when loaded. */
export type Lane = "bool" | "i32" | "u32" | "i64" | "u64" | "f32" | "f64" | "c64" | "c128";

interface DTypeInfo {
  readonly category: Category;
  readonly bytes: number;
  readonly lane: Lane;
}

export const DTYPES = {
  bool: { category: "bool", bytes: 1, lane: "bool" },
  u8: { category: "integer", bytes: 1, lane: "i32" },
  i8: { category: "integer", bytes: 1, lane: "i32" },
  u16: { category: "integer", bytes: 2, lane: "i32" },
  i16: { category: "integer", bytes: 2, lane: "i32" },
  u32: { category: "integer", bytes: 4, lane: "u32" },
  i32: { category: "integer", bytes: 4, lane: "i32" },
  u64: { category: "integer", bytes: 8, lane: "u64" },
  i64: { category: "integer", bytes: 8, lane: "i64" },
  f8e4m3: { category: "float", bytes: 1, lane: "f32" },
  f8e5m2: { category: "float", bytes: 1, lane: "f32" },
  f16: { category: "float", bytes: 2, lane: "f32" },
  bf16: { category: "float", bytes: 2, lane: "f32" },
  f32: { category: "float", bytes: 4, lane: "f32" },
  f64: { category: "float", bytes: 8, lane: "f64" },
  c64: { category: "complex", bytes: 8, lane: "c64" },
  c128: { category: "complex", bytes: 16, lane: "c128" },
} as const satisfies Record<string, DTypeInfo>;

export type DType = keyof typeof DTYPES;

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

export function laneOf(dtype: DType): Lane {
  return DTYPES[dtype].lane;
}

export function isSigned(integer: DType): boolean {
  return integer.startsWith("i");
}
