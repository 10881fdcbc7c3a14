// ONNX's element types.

import type { DType } from "../../ir/dtype.js";
import { TenstileError } from "../../support/errors.js";

/** In the order of their numbers, from 1, by their names in onnxruntime. */
const DATA_TYPES = {
  float32: "f32",
  uint8: "u8",
  int8: "i8",
  uint16: "u16",
  int16: "i16",
  int32: "i32",
  int64: "i64",
  string: undefined,
  bool: "bool",
  float16: "f16",
  float64: "f64",
  uint32: "u32",
  uint64: "u64",
  complex64: undefined,
  complex128: undefined,
  bfloat16: "bf16",
  float8e4m3fn: "f8e4m3",
  float8e4m3fnuz: undefined,
  float8e5m2: "f8e5m2",
  float8e5m2fnuz: undefined,
  uint4: undefined,
  int4: undefined,
  float4e2m1: undefined,
  float8e8m0: undefined,
  uint2: undefined,
  int2: undefined,
} as const satisfies Record<string, DType | undefined>;

type AnyTypeName = keyof typeof DATA_TYPES;

/** The type of an ONNX tensor's elements. */
export type TypeName = {
  [Name in AnyTypeName]: (typeof DATA_TYPES)[Name] extends DType ? Name : never;
}[AnyTypeName];

const NAMES = Object.keys(DATA_TYPES) as AnyTypeName[];
export const TYPE_NAMES = NAMES.filter((name) => DATA_TYPES[name]) as TypeName[];

export const nameOfNumber = (number: number): string => NAMES[number - 1] ?? `number ${number}`;
export const dtypeOfName = (name: TypeName): DType => DATA_TYPES[name];
export const nameOfDType = (dtype: DType): TypeName =>
  TYPE_NAMES.find((name) => DATA_TYPES[name] === dtype) as TypeName;

export const findDType = (number: number): DType | undefined => DATA_TYPES[NAMES[number - 1]];

export function dtypeOfNumber(number: number): DType {
  const dtype = findDType(number);
  if (dtype) return dtype;
  throw new TenstileError("UNSUPPORTED", `the type ${nameOfNumber(number)} is not supported`);
}
