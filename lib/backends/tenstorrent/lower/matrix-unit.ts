// What each precision means on the matrix unit.

import type { Precision } from "../../../ir/ops/matmul.js";
import type { Fidelity } from "../driver/driver.js";

type Inexact = Exclude<Precision, "highest">;

/** Errors are those of f32 operands, relative to the largest output. docs/kernels.md has the method. */
export const MATRIX_UNIT: Record<Inexact, { fidelity: Fidelity; matmul: string; attention: string }> = {
  high: { fidelity: "HiFi4", matmul: "1e-3", attention: "2e-3" },
  medium: { fidelity: "HiFi2", matmul: "6e-3", attention: "1e-2" },
  low: { fidelity: "LoFi", matmul: "2.5e-2", attention: "6e-2" },
};

export function matrixUnitNote(op: "matmul" | "attention", precision: Inexact): string {
  const { fidelity, [op]: error } = MATRIX_UNIT[precision];
  return (
    `${op} runs on the matrix unit at ${fidelity}, which ttsim measures as off by about ${error} of the ` +
    'largest output. precision: "highest" gives true f32'
  );
}
