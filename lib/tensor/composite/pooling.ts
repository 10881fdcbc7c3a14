// Pooling, in PyTorch's layout and with its options. A window is folded one axis at a time.
import { computeTypeOf } from "../../ir/dtype.js";
import { castElement } from "../../ir/element.js";
import { FLOAT, ORDERED, workingDType } from "../../ir/promotion.js";
import { A_BOOLEAN, ANYTHING, checkOptions } from "../../support/arguments.js";
import { expected, TenstileError } from "../../support/errors.js";
import { max } from "../functions.js";
import type { Tensor } from "../tensor.js";
import {
  asImages,
  averaged,
  formatSides,
  paddingOf,
  placeWindows,
  type Sides,
  type SpatialRank,
  sidesOf,
  stacked,
  type WindowPadding,
  type Windows,
} from "../windows.js";
import { composite, copyOf } from "./define.js";

interface PoolOptions {
  /** The window's size by default. */
  readonly stride?: Sides;
  /** None by default. It is less than the window's size. */
  readonly padding?: WindowPadding;
  /** Keeps a last window that runs past the end. False by default. */
  readonly ceilMode?: boolean;
}

export interface MaxPoolOptions extends PoolOptions {
  /** How far apart a window's elements are. 1 by default. */
  readonly dilation?: Sides;
}

export interface AvgPoolOptions extends PoolOptions {
  /** Whether the padding counts, as zeros. True by default. */
  readonly countIncludePad?: boolean;
}

const OPTIONS = { stride: ANYTHING, padding: ANYTHING, ceilMode: A_BOOLEAN };

/** The largest element of each window of `[N, C, L]` or `[C, L]`. NaN wins. */
export const maxPool1d = composite("maxPool1d", maxPool("maxPool1d", 1), { dtypesOf: "max" });
/** The largest element of each window of `[N, C, H, W]` or `[C, H, W]`. NaN wins. */
export const maxPool2d = composite("maxPool2d", maxPool("maxPool2d", 2), { dtypesOf: "max" });
/** The mean of each window of `[N, C, L]` or `[C, L]`. */
export const avgPool1d = composite("avgPool1d", avgPool("avgPool1d", 1), { dtypesOf: "var" });
/** The mean of each window of `[N, C, H, W]` or `[C, H, W]`. */
export const avgPool2d = composite("avgPool2d", avgPool("avgPool2d", 2), { dtypesOf: "var" });

function maxPool(name: string, rank: SpatialRank) {
  return (x: Tensor, size: Sides, given?: MaxPoolOptions): Tensor =>
    asImages(name, x, rank, (images) => {
      const options = checkOptions(name, given ?? {}, { ...OPTIONS, dilation: ANYTHING });
      const dtype = workingDType(name, ORDERED, x.dtype);
      // The narrowest floats have no infinity to pad with.
      const working = dtype === "f8e4m3" ? "bf16" : dtype;
      const lowest = dtype === "bool" ? 0 : (castElement(-Infinity, "f64", working) as number | bigint);
      const folded = windowsOf(name, rank, images, size, options).reduce(
        (y, windows) => max(stacked(y, windows, lowest), 0),
        copyOf(images, working),
      );
      return copyOf(folded, dtype);
    });
}

function avgPool(name: string, rank: SpatialRank) {
  return (x: Tensor, size: Sides, given?: AvgPoolOptions): Tensor =>
    asImages(name, x, rank, (images) => {
      const options = checkOptions(name, given ?? {}, { ...OPTIONS, countIncludePad: A_BOOLEAN });
      const dtype = workingDType(name, FLOAT, x.dtype);
      const working = computeTypeOf(dtype);
      const means = windowsOf(name, rank, images, size, options).reduce(
        (y, windows) => averaged(y, windows, options.countIncludePad ?? true),
        copyOf(images, working),
      );
      return copyOf(means, dtype);
    });
}

function windowsOf(
  name: string,
  rank: SpatialRank,
  { shape }: Tensor,
  size: Sides,
  options: MaxPoolOptions,
): Windows[] {
  const sizes = sidesOf(name, "size", size, rank);
  const strides = sidesOf(name, "stride", options.stride ?? size, rank);
  const dilations = sidesOf(name, "dilation", options.dilation ?? 1, rank);
  const both = paddingOf(name, options.padding ?? 0, rank).map((padding, i): Windows => {
    const [length, size, stride, dilation] = [shape[2 + i], sizes[i], strides[i], dilations[i]];
    if (Math.max(...padding) >= size)
      throw expected(name, "padding to be less than the size", options.padding);
    const windows = placeWindows({ axis: 2 + i, length, size, stride, dilation, padding }, options.ceilMode);
    if (length > 0 && windows.count > 0) return windows;
    const misfit = `a window of ${formatSides(sizes, rank)} does not fit in ${formatSides(shape, rank)} and its padding`;
    throw new TenstileError("INVALID_SHAPE", `${name}: ${misfit}`);
  });
  return both.slice(-rank);
}
