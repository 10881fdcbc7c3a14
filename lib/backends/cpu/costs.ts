// What each elementwise op costs on the CPU: roughly, in tenths of a nanosecond for each element.

import { type ComputeType, categoryOf } from "../../ir/dtype.js";
import { changesNothing, type ElementwiseOp, infoOf, type Work } from "../../ir/ops/elementwise.js";

const COSTS: Readonly<Record<Work, number>> = { cheap: 1, division: 2, polynomial: 6, elaborate: 20 };

/** The wider compute types mostly go one element at a time. */
export const SLOWDOWN: Readonly<Record<ComputeType, number>> = {
  bool: 1,
  i32: 1,
  u32: 1,
  f32: 1,
  i64: 5,
  u64: 5,
  f64: 10,
  c64: 40,
  c128: 40,
};

/** Each op has an instruction of its name in native/cpu/ops/, but for those that cost nothing. */
export function costOf(op: ElementwiseOp, computeType: ComputeType): number | undefined {
  if (op === "cast" || op === "where") return COSTS.cheap * SLOWDOWN[computeType];
  if (op === "powi") return COSTS.elaborate * SLOWDOWN[computeType];
  const info = infoOf(op);
  if (!info[categoryOf(computeType)]) return undefined;
  return changesNothing(op, computeType) ? 0 : COSTS[info.work] * SLOWDOWN[computeType];
}
