// Roughly how long a kernel takes on one thread, in the units of the target's costs. It decides what may run on the
// event loop, so where it cannot know, it says too much.
import { type DType, laneOf } from "../../graph/dtype.js";
import { type Shape, sizeOf } from "../../graph/shape.js";
import type { Access } from "../../schedule/kernel.js";
import { type LoweredHead, type LoweredKernel, lastLength } from "./lowered.js";
import { SLOWDOWN } from "./target.js";

const KERNEL = 10_000;
/** Beginning and ending a row of a normalization or an attention, or one product of a batch. */
const ROW = 2000;
/** An element may lie far from the last, or on a page that has not been touched yet. */
const REACHING = 8;
const NORMALIZING = 10;
/** An element of a matrix that cannot be loaded a vector at a time. */
const PICKING = 25;
/** A product with fewer columns still computes a whole vector of them. */
const FEWEST_COLUMNS = 8;
const LOADED_AS_VECTORS: readonly DType[] = ["f32", "bf16", "f16"];

export function costOfKernel({ shape, head, program }: LoweredKernel): number {
  return KERNEL + sizeOf(shape) * (REACHING + program.cost) + (head ? costOfHead(head, shape) : 0);
}

function costOfHead(head: LoweredHead, shape: Shape): number {
  const rows = sizeOf(shape.slice(0, -1));
  switch (head.kind) {
    case "reduce":
      return sizeOf(head.sides) * (REACHING + head.input.cost);
    case "normalize":
      return sizeOf(shape) * (ROW / head.length + head.input.cost + NORMALIZING * SLOWDOWN[head.lane]);
    case "matmul": {
      const products = rows * lastLength(head.a) * Math.max(lastLength(head.b), FEWEST_COLUMNS);
      const reading = costOfReading(head.a) + costOfReading(head.b);
      return sizeOf(shape.slice(0, -2)) * ROW + products * SLOWDOWN[laneOf(head.a.buffer.dtype)] + reading;
    }
    case "attention": {
      const [keys, width] = head.k.view.shape.slice(-2);
      const reading = costOfReading(head.k) + costOfReading(head.v);
      return rows * (ROW + keys * (width + lastLength(head.v) + NORMALIZING)) + reading;
    }
    default:
      return 0;
  }
}

function costOfReading({ buffer, view }: Access): number {
  const isQuick = LOADED_AS_VECTORS.includes(buffer.dtype) && view.strides.slice(-2).includes(1);
  return isQuick ? 0 : sizeOf(view.shape) * PICKING;
}
