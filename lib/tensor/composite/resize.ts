// PyTorch's `interpolate`. Each axis is resampled in turn, as a weighted sum of a few gathered neighbours.
import { checkShape } from "../../ir/arguments.js";
import { computeTypeOf } from "../../ir/dtype.js";
import { FLOAT_OR_COMPLEX, workingDType } from "../../ir/promotion.js";
import { formatShape, sizeOf } from "../../ir/shape.js";
import { A_BOOLEAN, checkOptions, oneOf } from "../../support/arguments.js";
import { expected } from "../../support/errors.js";
import { tensor, zeros } from "../create.js";
import { equal, gather, mul, sum, where } from "../functions.js";
import { checkTensor, type Tensor } from "../tensor.js";
import { composite, copyOf } from "./define.js";

export interface ResizeOptions {
  /** "nearest" by default. "linear" and "cubic" serve any number of axes, and give floats. */
  readonly mode?: "nearest" | "nearest-exact" | "linear" | "cubic";
  /** Lines up the centres of the corner elements, and not their outer edges. For "linear" and "cubic". */
  readonly alignCorners?: boolean;
  /** Widens the filter when shrinking, as Pillow does. For "linear" and "cubic", without `alignCorners`. */
  readonly antialias?: boolean;
}

const OPTIONS = {
  mode: oneOf("nearest", "nearest-exact", "linear", "cubic"),
  alignCorners: A_BOOLEAN,
  antialias: A_BOOLEAN,
};

/** An axis's table of neighbours is made on the host. */
const LONGEST_AXIS = 2 ** 24;

/** Resamples the last axes to these lengths, as PyTorch's `interpolate` does. */
export const resize = composite(
  "resize",
  (x: Tensor, size: number | readonly number[], given?: ResizeOptions): Tensor => {
    const options = checkOptions("resize", given ?? {}, OPTIONS);
    const { mode = "nearest", alignCorners, antialias } = options;
    const isNearest = mode === "nearest" || mode === "nearest-exact";
    if (isNearest && (alignCorners || antialias))
      throw expected("resize", 'the mode "linear" or "cubic" with alignCorners or antialias', mode);
    if (alignCorners && antialias)
      throw expected("resize", "alignCorners or antialias, but not both", options);

    const lengths = checkShape("resize", typeof size === "number" ? [size] : size);
    const first = checkTensor("resize", x).shape.length - lengths.length;
    const isUsable = (length: number): boolean => length > 0 && length <= LONGEST_AXIS;
    if (first < 0 || lengths.length === 0 || ![...lengths, ...x.shape.slice(first)].every(isUsable))
      throw expected(
        "resize",
        `to take the last axes of ${formatShape(x.shape)} from and to lengths of 1 to ${LONGEST_AXIS}`,
        size,
        "INVALID_SHAPE",
      );

    const dtype = isNearest ? x.dtype : workingDType("resize", FLOAT_OR_COMPLEX, x.dtype);
    if (sizeOf(x.shape) === 0)
      return zeros([...x.shape.slice(0, first), ...lengths], { dtype, device: x.device });
    // The axes that shrink go first, so that nothing on the way is larger than both ends.
    const growth = (axis: number): number => lengths[axis - first] / x.shape[axis];
    const axes = [...x.shape.keys()].slice(first).filter((axis) => growth(axis) !== 1);
    let y = copyOf(x, isNearest ? dtype : computeTypeOf(dtype));
    for (const axis of axes.sort((a, b) => growth(a) - growth(b))) {
      const [from, to] = [x.shape[axis], lengths[axis - first]];
      y = isNearest
        ? gather(y, nearestOf(from, to, mode), axis)
        : blended(y, axis, tapsOf(from, to, options));
    }
    return copyOf(y, dtype);
  },
);

function nearestOf(from: number, to: number, mode: "nearest" | "nearest-exact"): Int32Array {
  const shift = mode === "nearest" ? 0 : 0.5;
  return Int32Array.from({ length: to }, (_, i) => Math.floor(((i + shift) * from) / to));
}

/** For each of `count` neighbours, a row with its index and its weight for each result. */
interface Taps {
  readonly count: number;
  readonly indices: Int32Array;
  readonly weights: Float64Array;
}

function tapsOf(from: number, to: number, { mode, alignCorners, antialias }: ResizeOptions): Taps {
  const widening = antialias ? Math.max(from / to, 1) : 1;
  const radius = (mode === "cubic" ? 2 : 1) * widening;
  const filter = mode === "cubic" ? keysCubic(antialias ? -0.5 : -0.75) : (distance: number) => 1 - distance;
  const count = Math.ceil(2 * radius);
  const [indices, weights] = [new Int32Array(count * to), new Float64Array(count * to)];
  for (let i = 0; i < to; i++) {
    const centre = alignCorners ? (i * (from - 1)) / Math.max(to - 1, 1) : ((i + 0.5) * from) / to - 0.5;
    let total = 0;
    for (let tap = 0; tap < count; tap++) {
      const index = Math.floor(centre - radius) + 1 + tap;
      const nearest = Math.min(Math.max(index, 0), from - 1);
      // Past the edge, an antialiasing filter is cut off, and any other sees the edge repeated.
      const isSeen = Math.abs(index - centre) < radius && (!antialias || index === nearest);
      indices[tap * to + i] = nearest;
      weights[tap * to + i] = isSeen ? filter(Math.abs(index - centre) / widening) : 0;
      total += weights[tap * to + i];
    }
    for (let tap = 0; tap < count; tap++) weights[tap * to + i] /= total;
  }
  return { count, indices, weights };
}

/** Keys's cubic convolution, with this slope at a distance of 1. */
function keysCubic(slope: number): (distance: number) => number {
  return (d) => (d < 1 ? ((slope + 2) * d - (slope + 3)) * d * d + 1 : slope * (((d - 5) * d + 8) * d - 4));
}

function blended(x: Tensor, axis: number, { count, indices, weights }: Taps): Tensor {
  const { dtype, device } = x;
  const shape = [count, indices.length / count];
  const neighbours = gather(x, tensor(indices, { shape, device }), axis);
  const factors = tensor(weights, { shape: [...shape, ...x.shape.slice(axis + 1).fill(1)], dtype, device });
  // An infinity or a NaN reaches only the results that it has a share in.
  return sum(where(equal(factors, 0), 0, mul(neighbours, factors)), axis);
}
