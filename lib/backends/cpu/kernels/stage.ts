import type { TensorType } from "../../../ir/shape.js";
import type { Writer } from "../writer.js";

/** One kernel as the addon takes it: see native/cpu/plan/plan.h. A fused kernel becomes one or more. */
export interface Stage {
  /**
   * Roughly how long it takes on one thread, in the units of the target's costs. It decides what may run on the event
   * loop, so where it cannot know, it says too much.
   */
  readonly cost: number;
  /** Writes it in the order that native/cpu/plan/decode.cpp reads. */
  encode(writer: Writer): void;
  /** What `explain` shows. */
  list(): string[];
}

/** Makes a temporary, for a kernel of several stages. */
export type AddSlot = (type: TensorType) => number;

/** The cost of beginning and ending a row of a normalization or an attention, or one product of a batch. */
export const ROW_COST = 2000;
/** An element may lie far from the last, or on a page that has not been touched yet. */
export const REACHING_COST = 8;
