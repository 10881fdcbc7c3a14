// The folds of kernels/compute/reduce.h and softmax.h.

import type { Anchor } from "../../../compiler/kernel.js";
import type { ComputeType } from "../../../ir/dtype.js";
import type { NormalizeOp } from "../../../ir/ops/normalize.js";
import type { ReduceOp } from "../../../ir/ops/reduce.js";
import { type VectorWork, vectorWork } from "../roofline/vector.js";
import type { NormKind } from "./norm.js";

export interface Fold {
  readonly name: string;
  /** As in its `kTraits`. */
  readonly stateTiles: number;
  /** Whether its state and its survey take more than half of DST. */
  readonly needsWholeDst?: boolean;
  /** For each tile, and to finish a line along rows, as the emulator counts them. */
  readonly forTile: VectorWork;
  readonly forLine: VectorWork;
}

type Counts = Parameters<typeof vectorWork>;

/** Each is instructions, sweeps and loads. */
function costing(forTile: Counts, forLine: Counts): Pick<Fold, "forTile" | "forLine"> {
  return { forTile: vectorWork(...forTile), forLine: vectorWork(...forLine) };
}

const WITH_MOMENTS = { stateTiles: 4, needsWholeDst: true };

export const SOFTMAXES: Record<Exclude<NormalizeOp, NormKind>, Fold> = {
  softmax: { name: "Softmax", stateTiles: 2, ...costing([3634, 5, 5, 4], [4416, 7]) },
  logSoftmax: {
    name: "LogSoftmax",
    stateTiles: 3,
    needsWholeDst: true,
    ...costing([2377, 4, 6, 4], [5864, 9]),
  },
};

function computeTypeName(computeType: ComputeType): string {
  return computeType === "bool" ? "I32" : computeType.toUpperCase();
}

function total(operator: string, computeType: ComputeType, forTile: number, forLine: number): Fold {
  return {
    name: `Total<${operator}<${computeTypeName(computeType)}>>`,
    stateTiles: 1,
    ...costing([forTile, 1, 1], [forLine, 3]),
  };
}

/** In f32 it is infinite if any partial sum is, as a matmul's is in BLAS. */
export function plainSum(computeType: ComputeType): Fold {
  return total("Plus", computeType, 128, 264);
}

const REDUCTIONS: Record<ReduceOp, (computeType: ComputeType) => Fold> = {
  sum: (computeType) =>
    computeType === "f32"
      ? { name: "Sum", stateTiles: 2, ...costing([256, 1, 1], [880, 4]) }
      : plainSum(computeType),
  prod: (computeType) =>
    computeType === "f32"
      ? { name: "Product", stateTiles: 2, ...costing([1216, 3, 1], [1808, 6]) }
      : total("Times", computeType, 128, 264),
  max: (computeType) => total("Larger", computeType, 288, 536),
  min: (computeType) => total("Smaller", computeType, 288, 536),
  argmax: (computeType) => ({
    name: `ArgMax<${computeTypeName(computeType)}>`,
    stateTiles: 2,
    ...costing([1344, 1, 1], [3080, 6]),
  }),
  mean: () => ({ name: "Mean", stateTiles: 2, ...costing([256, 1, 1], [2992, 4]) }),
  var: () => ({ name: "Variance", ...WITH_MOMENTS, ...costing([704, 2, 2], [7358, 13]) }),
  std: () => ({ name: "Deviation", ...WITH_MOMENTS, ...costing([704, 2, 2], [9150, 13]) }),
};

export function reductionFor({ kind, prologue: { steps } }: Anchor<"reduce">): Fold {
  return REDUCTIONS[kind](steps[steps.length - 1].computeType);
}
