// How far a result may be from the reference, and why.
import {
  describeError,
  type TileFunction,
  toleranceOf,
} from "../../backends/tenstorrent/codegen/tile-functions.js";
import type { DType } from "../../ir/dtype.js";
import { ulpOf } from "../../ir/reference/ulp.js";

export interface Bound {
  /** What it is and where it comes from, for a person. */
  readonly text: string;
  /** `largest` is the greatest magnitude among the exact results. */
  tolerance(exact: number, largest: number): number;
  /** Set where an error in ULP of this dtype says something. Near zero, one of a sum does not. */
  readonly ulpsOf?: DType;
}

export const EXACT: Bound = { text: "exact", tolerance: () => 0 };

export function ulps(count: number, reason: string, dtype: DType = "f32"): Bound {
  return {
    text: `${count} ULP, ${reason}`,
    tolerance: (exact) => count * ulpOf(exact, dtype),
    ulpsOf: dtype,
  };
}

export function shareOfLargest(share: number, reason: string): Bound {
  return {
    text: `${share.toExponential()} of the largest result, ${reason}`,
    tolerance: (_, largest) => share * largest,
  };
}

export function recordedFor(tileFunction: TileFunction): Bound {
  return {
    text: `${describeError(tileFunction)}, as measured for ${tileFunction.name} on the simulator`,
    tolerance: (exact) => toleranceOf(tileFunction, exact),
    ulpsOf: tileFunction.absolute === 0 ? "f32" : undefined,
  };
}

export const F32_SUMS: Bound = shareOfLargest(1e-5, "as sums round in f32");
export const MATRIX_UNIT: Bound = shareOfLargest(1e-2, "as the matrix unit keeps 11 bits of an operand");
