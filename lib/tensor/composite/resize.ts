// PyTorch's `interpolate`. Each axis is resampled in turn.
import { checkShape } from "../../ir/arguments.js";
import { computeTypeOf } from "../../ir/dtype.js";
import { FLOAT_OR_COMPLEX, workingDType } from "../../ir/promotion.js";
import { formatShape, sizeOf } from "../../ir/shape.js";
import { A_BOOLEAN, checkOptions, oneOf } from "../../support/arguments.js";
import { expected } from "../../support/errors.js";
import { zeros } from "../create.js";
import { gather } from "../functions.js";
import { type Filter, resampled } from "../resampling.js";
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
        : resampled(y, axis, to, filterOf(from, to, options));
    }
    return copyOf(y, dtype);
  },
);

function nearestOf(from: number, to: number, mode: "nearest" | "nearest-exact"): Int32Array {
  const shift = mode === "nearest" ? 0 : 0.5;
  return Int32Array.from({ length: to }, (_, i) => Math.floor(((i + shift) * from) / to));
}

function filterOf(from: number, to: number, { mode, alignCorners, antialias }: ResizeOptions): Filter {
  const slope = antialias ? -0.5 : -0.75;
  return {
    centreOf: (i) => (alignCorners ? (i * (from - 1)) / Math.max(to - 1, 1) : ((i + 0.5) * from) / to - 0.5),
    cubicSlope: mode === "cubic" ? slope : undefined,
    widening: antialias ? Math.max(from / to, 1) : 1,
    endsAtEdge: antialias === true,
  };
}
