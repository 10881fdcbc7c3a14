// The folds of kernels/compute/reduce.h and normalize.h.
import type { Lane } from "../../../graph/dtype.js";
import type { NormalizeOp, ReduceOp } from "../../../graph/ops.js";
import type { ReduceHead } from "../../../schedule/kernel.js";

export interface Fold {
  readonly name: string;
  /** As in its `kTraits`. */
  readonly stateTiles: number;
  /** Whether its state and its survey take more than half of DST. */
  readonly needsWholeDst?: boolean;
  /** Vector instructions for each tile, and to finish a line along rows, as the emulator counts them. */
  readonly instructions: readonly [tile: number, line: number];
}

const WITH_MOMENTS = { stateTiles: 4, needsWholeDst: true };

export const NORMALIZATIONS: Record<NormalizeOp, Fold> = {
  softmax: { name: "Softmax", stateTiles: 2, instructions: [3634, 4416] },
  logSoftmax: { name: "LogSoftmax", stateTiles: 3, needsWholeDst: true, instructions: [2377, 5864] },
  layerNorm: { name: "LayerNorm", ...WITH_MOMENTS, instructions: [992, 6477] },
  rmsNorm: { name: "RmsNorm", stateTiles: 2, instructions: [544, 2527] },
};

function laneName(lane: Lane): string {
  return lane === "bool" ? "I32" : lane.toUpperCase();
}

function total(operator: string, lane: Lane, ...instructions: Fold["instructions"]): Fold {
  return { name: `Total<${operator}<${laneName(lane)}>>`, stateTiles: 1, instructions };
}

/** In f32 it is infinite if any partial sum is, as a matmul's is in BLAS. */
export function plainSum(lane: Lane): Fold {
  return total("Plus", lane, 128, 264);
}

const REDUCTIONS: Record<ReduceOp, (lane: Lane) => Fold> = {
  sum: (lane) => (lane === "f32" ? { name: "Sum", stateTiles: 2, instructions: [256, 880] } : plainSum(lane)),
  prod: (lane) =>
    lane === "f32"
      ? { name: "Product", stateTiles: 2, instructions: [1216, 1808] }
      : total("Times", lane, 128, 264),
  max: (lane) => total("Larger", lane, 288, 536),
  min: (lane) => total("Smaller", lane, 288, 536),
  argmax: (lane) => ({ name: `ArgMax<${laneName(lane)}>`, stateTiles: 2, instructions: [1408, 3240] }),
  mean: () => ({ name: "Mean", stateTiles: 2, instructions: [256, 2992] }),
  var: () => ({ name: "Variance", ...WITH_MOMENTS, instructions: [704, 7358] }),
  std: () => ({ name: "Deviation", ...WITH_MOMENTS, instructions: [704, 9150] }),
};

export function reductionFor({ op, input: { steps } }: ReduceHead): Fold {
  return REDUCTIONS[op](steps[steps.length - 1].lane);
}
