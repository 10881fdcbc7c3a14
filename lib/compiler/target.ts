import type { ComputeType, DType } from "../ir/dtype.js";
import type { Node } from "../ir/node.js";
import type { ElementwiseOp } from "../ir/ops/elementwise.js";
import { type AnchorOp, isAnchor, type OperationOf } from "../ir/ops/index.js";
import { expressionsOf, type Kernel, readsOf, writesOf } from "./kernel.js";
import type { Pass } from "./passes/rewrite.js";

/** The most that one kernel may hold, over its prologue and its body together. */
export interface FusionLimits {
  /** Loads. One with a lookup counts as two. */
  readonly operands: number;
  readonly scalars: number;
  /** Computed values that are waiting for a later step at one time. Loads and scalars do not count. */
  readonly liveValues: number;
  /** The sum of `cost` over the steps. */
  readonly cost: number;
}

/** All that the passes and the scheduler know of a backend. */
export interface Target {
  /** Whether the device can keep a tensor of this dtype. Work on the others is done by the CPU path. */
  holds(dtype: DType): boolean;
  /** An anchor with no kernel is decomposed, and if it has no decomposition the CPU path runs it. */
  hasKernel(anchor: OperationOf<AnchorOp>): boolean;
  /** What the op adds to a kernel, on operands of that compute type; undefined if the target lacks it. */
  cost(op: ElementwiseOp, computeType: ComputeType): number | undefined;
  readonly limits: FusionLimits;
  /** Rewrites of its own, which make its kernels quicker. */
  readonly passes?: readonly Pass[];
  /** Whether a sum of a product and a residual is better done by the product than by a norm that reads it. */
  readonly addsAfterProducts?: boolean;
  /** Whether a scatter stores its elements in row-major order, and can accumulate. */
  readonly scattersInOrder?: boolean;
  /** Lets exp and log be computed in base 2 where the target lacks them, at a cost in accuracy. */
  readonly allowBase2?: boolean;
  /** Runs only the passes that it cannot do without, which is how the others are checked. */
  readonly plain?: boolean;
}

/** Whether the target computes a node itself. If not, the CPU does. */
export function computes(target: Target, node: Node): boolean {
  return (
    target.holds(node.dtype) &&
    node.inputs.every(({ dtype }) => target.holds(dtype)) &&
    (!isAnchor(node) || target.hasKernel(node))
  );
}

/** The same of a kernel. */
export function runs(target: Target, kernel: Kernel): boolean {
  return (
    (!kernel.anchor || target.hasKernel(kernel.anchor)) &&
    [...writesOf(kernel), ...readsOf(kernel)].every(({ buffer }) => target.holds(buffer.dtype)) &&
    expressionsOf(kernel).every(({ steps }) => steps.every(({ computeType }) => target.holds(computeType)))
  );
}
