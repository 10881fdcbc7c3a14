import type { Target } from "../../compiler/target.js";
import type { AnchorOp, OperationOf } from "../../ir/ops/index.js";
import { panelBitsOf } from "../../ir/storage-formats.js";
import { costOf } from "./costs.js";
import { CPU_KERNELS } from "./kernels/index.js";

function hasKernel(anchor: OperationOf<AnchorOp>): boolean {
  if (anchor.op === "quantize") return panelBitsOf(anchor.format) > 0;
  // A convolution of another compute type becomes a matmul, which has them all.
  return anchor.op === "conv" ? anchor.computeType === "f32" : anchor.op in CPU_KERNELS;
}

export const CPU_TARGET: Target = {
  holds: () => true,
  hasKernel,
  cost: costOf,
  // Each live value and scalar takes a block of 2 KB, and all of them should stay in cache.
  limits: { operands: 32, scalars: 48, liveValues: 16, cost: 10_000 },
  scattersInOrder: true,
};
