// The two units that can multiply the tiles of a blocked product.

import type { Access } from "../../../compiler/kernel.js";
import { computeTypeOf } from "../../../ir/dtype.js";
import type { Precision } from "../../../ir/ops/matmul.js";
import { TILE_SIDE } from "../../../ir/shape.js";
import { loadingOf, type Template } from "../codegen/compute.js";
import type { Fidelity } from "../driver/driver.js";
import { productClocks } from "../roofline/time.js";
import { mathThreadInstructions, together, type VectorWork, vectorWork } from "../roofline/vector.js";
import { storageOf, tilesIn, travelsAsBf16 } from "../storage.js";
import { MATRIX_UNIT, matrixUnitNote } from "./matrix-unit.js";
import { ACROSS, DOWN, lengthOf } from "./walk.js";

export interface Unit {
  readonly template: Template;
  /** What its class in kernels/compute/ reads. */
  readonly arguments: readonly (number | boolean)[];
  /** Only the matrix unit has one. */
  readonly fidelity?: Fidelity;
  /** For a pair of tiles. */
  readonly clocksForProduct: number;
  /** Only the vector unit has any. */
  readonly workForProduct?: VectorWork;
  /** The bits of an element of the right operand that is to add nothing, if that is not a zero. */
  readonly absent?: number;
  readonly notes: readonly string[];
}

/** Vector instructions for each step along the depth, and for each four rows in it, as the emulator counts them. */
const INSTRUCTIONS = { step: 10, F32: 29, I32: 190, skipping: 24 };

/** What `Absent::kSkippedOnRight` of kernels/compute/exact_product.h skips. */
const ABSENT = { f32: 0x10000, bf16: 1 };

/** Whether a product is left to the matrix unit, which has neither true f32 nor integers. */
export function suitsMatrixUnit(
  precision: Precision,
  { buffer }: Access,
): precision is keyof typeof MATRIX_UNIT {
  return precision !== "highest" && computeTypeOf(buffer.dtype) === "f32";
}

export function matrixUnit(precision: keyof typeof MATRIX_UNIT): Unit {
  return {
    template: { name: "matmul", keepsLoadsPrepared: true },
    arguments: [],
    fidelity: MATRIX_UNIT[precision].fidelity,
    clocksForProduct: productClocks(MATRIX_UNIT[precision].fidelity),
    notes: [matrixUnitNote("matmul", precision)],
  };
}

/** Of `right` only the dtype matters. If it has holes, they must not turn an infinity on the left into NaN. */
export function vectorUnit(left: Access, right: Access, hasHoles: boolean): Unit {
  const computeType = computeTypeOf(left.buffer.dtype);
  const lane = computeType === "f32" ? "F32" : "I32";
  const [rows, depth] = [DOWN, ACROSS].map((axis) => lengthOf(left.view.shape, axis));
  const widens = [left, right].map(travelsAsBf16);
  const skips = hasHoles && lane === "F32";
  const fourRows = INSTRUCTIONS[lane] + (skips ? INSTRUCTIONS.skipping : 0);
  const step = INSTRUCTIONS.step + Math.ceil(Math.min(rows, TILE_SIDE) / 4) * fourRows;
  const steps = depth / tilesIn(depth);
  // Every fourth step first spreads four rows of the right tile.
  const workForProduct = together(vectorWork(step * steps, 1.25 * steps), ...[left, right].map(loadingOf));
  return {
    template: {
      name: "exact_matmul",
      variant: `${lane}, Absent::${skips ? "kSkippedOnRight" : "kNever"}`,
      keepsLoadsPrepared: true,
    },
    absent: skips ? ABSENT[storageOf(right.buffer).format] : undefined,
    arguments: [depth, ...widens],
    clocksForProduct: mathThreadInstructions(workForProduct),
    workForProduct,
    notes: [vectorUnitNote(computeType)],
  };
}

export function vectorUnitNote(computeType: string): string {
  return `matmul is summed in ${computeType} on the vector unit, which is far slower than the matrix unit`;
}
