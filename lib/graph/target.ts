import type { DType, Lane } from "./dtype.js";
import type { ElementwiseOp } from "./ops.js";

/** The most that one kernel may hold, over its head's expression and its body together. */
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
  /** What the op adds to a kernel, on operands of that lane; undefined if the target lacks it. */
  cost(op: ElementwiseOp, lane: Lane): number | undefined;
  readonly limits: FusionLimits;
  /** Whether it has kernels for tilize and untilize. Without them they become strided copies. */
  readonly tileKernels: boolean;
  /** Whether it has a kernel for `quantize`, and buffers of bfp8_b. Without them it rounds by plain ops. */
  readonly storesBfp8?: boolean;
  /** Whether one core must fold all the tiles that give one tile of results. */
  readonly foldsLinesWhole?: boolean;
  /** Whether a scatter stores its elements in row-major order, and can accumulate. */
  readonly scattersInOrder?: boolean;
  /** Lets exp and log be computed in base 2 where the target lacks them, at a cost in accuracy. */
  readonly allowBase2?: boolean;
  /** Runs only the passes that it cannot do without, which is how the others are checked. */
  readonly plain?: boolean;
}
