import { formatShape, sizeOf } from "../ir/shape.js";
import { contiguousView } from "../ir/view.js";
import { TenstileError } from "../support/errors.js";
import { arange, zeros } from "./create.js";
import { add, gather, reshape } from "./functions.js";
import type { Integers } from "./indices.js";
import type { Tensor } from "./tensor.js";

/** Where each index points, among the elements of `x` in row-major order. */
export function positionsIn(
  name: string,
  { shape, device }: Tensor,
  indices: Integers,
  along: number,
): Tensor {
  const { strides } = contiguousView(shape);
  const options = { dtype: sizeOf(shape) < 2 ** 31 ? "i32" : "i64", device } as const;
  // The other axes of an empty tensor may be of any length.
  const steps = (axis: number, count: number): Tensor =>
    sizeOf(shape) > 0 ? arange(0, count * strides[axis], strides[axis], options) : zeros([count], options);
  // Looking them up checks the indices, so that none spills into the next row.
  const chosen = gather(steps(along, shape[along]), indices);
  const fits = chosen.shape.every((length, axis) => axis === along || length <= shape[axis]);
  if (chosen.shape.length !== shape.length || !fits) {
    throw new TenstileError(
      "INVALID_SHAPE",
      `${name}: indices ${formatShape(chosen.shape)} must have the rank of ${formatShape(shape)}, and be no longer but along axis ${along}`,
    );
  }
  return chosen.shape.reduce((positions, length, axis) => {
    if (axis === along || length === 1) return positions;
    return add(positions, reshape(steps(axis, length), shape.map(() => 1).with(axis, length)));
  }, chosen);
}
