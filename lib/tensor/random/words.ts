// Random words. Each depends only on the key and on its place in row-major order, so no device can change it.
import { type Shape, sizeOf } from "../../ir/shape.js";
import type { Device } from "../../runtime/device.js";
import { arange, zeros } from "../create.js";
import { Tensor } from "../tensor.js";
import { copied } from "../values.js";
import { threefry } from "./threefry.js";

/** The most numbers that the host writes out for one axis. */
const LONGEST_LISTED = 4096;

/** The first `length` multiples of `step`. */
function multiples(length: number, step: number, device: Device): Tensor {
  if (length <= LONGEST_LISTED) return arange(0, length * step, step, { dtype: "u32", device });
  const runs = Math.ceil(length / LONGEST_LISTED);
  const starts = multiples(runs, step * LONGEST_LISTED, device).reshape([runs, 1]);
  return starts
    .add(multiples(LONGEST_LISTED, step, device))
    .reshape([-1])
    .slice([0, length]);
}

/** Each element's place in row-major order. */
function placesIn(shape: Shape, device: Device): Tensor {
  if (shape.length === 0 || sizeOf(shape) === 0) return zeros(shape, { dtype: "u32", device });
  const offsets = shape.map((length, axis) => {
    const later = shape.slice(axis + 1);
    return multiples(length, sizeOf(later), device).reshape([length, ...later.map(() => 1)]);
  });
  return offsets.reduce((sum, offset) => sum.add(offset));
}

/** Each call of the result gives another u32 tensor of this shape. */
export function wordsFrom(key: Tensor, shape: Shape): () => Tensor {
  const places = placesIn(shape, key.device);
  let drawn = 0;
  return () => {
    const [left, right] = threefry([key.slice(0), key.slice(1)], [drawn++, places]);
    // The rounds just fit one kernel, and a cut among them would cost two kernels a round. So nothing may join them.
    return new Tensor(key.device, copied(left.bitwiseXor(right).value("rand")));
  };
}
