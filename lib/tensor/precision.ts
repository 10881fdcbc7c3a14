import { isNarrowFloat } from "../ir/narrow-float.js";
import type { Precision } from "../ir/ops/matmul.js";
import { panelBitsOf } from "../ir/storage-formats.js";
import { oneOf } from "../support/arguments.js";
import type { Tensor } from "./tensor.js";

export interface PrecisionOptions {
  /**
   * "highest" is true f32, which a card computes on its vector unit. "high", "medium" and "low" use its matrix unit, each
   * faster than the last. "default" is "high" if an operand is in a card's quantized format or a float narrower than f32, and else
   * "highest". With the CPU's q8 and q4 it is always "highest".
   */
  readonly precision?: Precision | "default";
}

export const A_PRECISION = oneOf("default", "highest", "high", "medium", "low");

export function precisionOf(
  { precision = "default" }: PrecisionOptions,
  operands: readonly Tensor[],
): Precision {
  if (precision !== "default") return precision;
  if (operands.some((x) => panelBitsOf(x.format) > 0)) return "highest";
  return operands.some((x) => isNarrowFloat(x.dtype) || x.format) ? "high" : "highest";
}
