// How much may be fused into one kernel, so that `emitExpression` always gives code that fits a core.

import type { FusionLimits } from "../../../compiler/target.js";
import type { ComputeType } from "../../../ir/dtype.js";
import type { ElementwiseOp } from "../../../ir/ops/elementwise.js";
import { isCardComputeType, POWI, routineFor, WHERE } from "./routines.js";
import { TILE_FUNCTIONS } from "./tile-functions.js";

/** What a step may need besides its routine: reading its arguments, parking its value, and a share of a new sweep. */
const STEP_INSTRUCTIONS = 20;
const LONGEST_CAST_INSTRUCTIONS = 41;
const LONGEST_TILE_FUNCTION_INSTRUCTIONS = 305;

export const limits: FusionLimits = {
  operands: 12,
  // The rounds of a random draw take 47.
  scalars: 48,
  // With the three operands of a `where`, they fill DST.
  liveValues: 5,
  // Instructions of 4 bytes. Of a thread's 24 KiB, this leaves 8 for an anchor and some for the loads.
  cost: 3000,
};

/** The instructions that an op may add to a kernel. */
export function cost(op: ElementwiseOp, computeType: ComputeType): number | undefined {
  if (!isCardComputeType(computeType)) return undefined;
  if (op === "cast") return STEP_INSTRUCTIONS + LONGEST_CAST_INSTRUCTIONS;
  if (op === "where") return STEP_INSTRUCTIONS + WHERE.instructions;
  if (op === "powi") return computeType === "f32" ? STEP_INSTRUCTIONS + POWI.instructions : undefined;
  const routine = routineFor(op, computeType);
  return routine === undefined ? undefined : STEP_INSTRUCTIONS + (routine?.instructions ?? 0);
}

/** The same in native math, where each call of a tile function may be inlined and unrolled. */
export function nativeCost(op: ElementwiseOp, computeType: ComputeType): number | undefined {
  const precise = cost(op, computeType);
  return precise !== undefined && op in TILE_FUNCTIONS
    ? STEP_INSTRUCTIONS + LONGEST_TILE_FUNCTION_INSTRUCTIONS
    : precise;
}
