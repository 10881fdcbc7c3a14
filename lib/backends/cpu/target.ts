import type { Target } from "../../compiler/target.js";
import { costOf } from "./costs.js";
import { CPU_KERNELS } from "./kernels/index.js";

export const CPU_TARGET: Target = {
  holds: () => true,
  // A convolution of another compute type becomes a matmul, which has them all.
  hasKernel: (anchor) => (anchor.op === "conv" ? anchor.computeType === "f32" : anchor.op in CPU_KERNELS),
  cost: costOf,
  // Each live value and scalar takes a block of 2 KB, and all of them should stay in cache.
  limits: { operands: 32, scalars: 48, liveValues: 16, cost: 10_000 },
  scattersInOrder: true,
};
