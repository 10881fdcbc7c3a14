// The JavaScript types that each dtype is read as.
import type { Float16Array } from "@petamoriken/float16";
import type { Complex } from "../ir/dtype.js";

/** What `data` gives. */
export interface ArrayOf {
  bool: Uint8Array;
  u8: Uint8Array;
  i8: Int8Array;
  u16: Uint16Array;
  i16: Int16Array;
  u32: Uint32Array;
  i32: Int32Array;
  u64: BigUint64Array;
  i64: BigInt64Array;
  f8e4m3: Float32Array;
  f8e5m2: Float32Array;
  f16: Float16Array;
  bf16: Float32Array;
  f32: Float32Array;
  f64: Float64Array;
  c64: Float32Array;
  c128: Float64Array;
}

/** What `item` gives, and what the arrays of `toArray` hold. */
export interface ItemOf
  extends Record<Exclude<keyof ArrayOf, "bool" | `${"u" | "i"}64` | `c${number}`>, number> {
  bool: boolean;
  u64: bigint;
  i64: bigint;
  c64: Complex;
  c128: Complex;
}

export type Item = ItemOf[keyof ItemOf];
