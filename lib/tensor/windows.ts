// What convolution and pooling share: the options that place a window, for one spatial axis or two.
import { type Pair, windowCount } from "../ir/ops/conv.js";
import { formatShape, type Shape } from "../ir/shape.js";
import { expected } from "../support/errors.js";
import { tensor } from "./create.js";
import { div, pad, reshape, sum } from "./functions.js";
import { checkTensor, Tensor } from "./tensor.js";

/** One number for every spatial axis, or one for each. */
export type Sides = number | readonly number[];

/** One number for every side, or for each spatial axis one number or `[before, after]`. */
export type WindowPadding = number | readonly (number | readonly [number, number])[];

export type SpatialRank = 1 | 2;

/** Far more than any tensor needs, and little enough that products of two stay exact. */
const LARGEST_SIDE = 2 ** 24;

function isSide(value: unknown, least: number): value is number {
  return Number.isInteger(value) && Number(value) >= least && Number(value) <= LARGEST_SIDE;
}

function forEachAxis(given: unknown, rank: SpatialRank): unknown[] {
  if (!Array.isArray(given)) return new Array(rank).fill(given);
  return given.length === rank ? Array.from(given) : [undefined];
}

/** A signal is an image of one row, along which the option is `least`. */
export function sidesOf(where: string, option: string, given: unknown, rank: SpatialRank, least = 1): Pair {
  const sides = forEachAxis(given, rank);
  if (sides.every((side) => isSide(side, least))) return [rank === 1 ? least : sides[0], sides[rank - 1]];
  throw expected(
    where,
    `${option} to be a whole number from ${least} to ${LARGEST_SIDE}, or ${rank} of them`,
    given,
  );
}

export function paddingOf(where: string, given: unknown, rank: SpatialRank): Pair<Pair> {
  const pairs = forEachAxis(given, rank).map((side) => forEachAxis(side, 2));
  if (pairs.flat().every((side) => isSide(side, 0)))
    return [rank === 1 ? [0, 0] : pairs[0], pairs[rank - 1]] as unknown as Pair<Pair>;
  throw expected(
    where,
    `padding to be a whole number, or one or [before, after] for each of ${rank} axes`,
    given,
  );
}

/** Runs an op on `[N, C, H, W]`, for an input that may lack the batch axis or the rows, and gives the result those axes. */
export function asImages(
  where: string,
  x: Tensor,
  rank: SpatialRank,
  op: (images: Tensor) => Tensor,
): Tensor {
  const result = op(imagesOf(where, x, rank));
  return reshape(result, withAxesOf(x, result.shape, rank));
}

/** As `[N, C, H, W]`. */
export function imagesOf(where: string, x: Tensor, rank: SpatialRank): Tensor {
  const { shape } = checkTensor(where, x);
  const isBatched = shape.length === rank + 2;
  if (!isBatched && shape.length !== rank + 1) {
    const sides = rank === 1 ? "L" : "H, W";
    throw expected(where, `a shape [N, C, ${sides}] or [C, ${sides}]`, shape, "INVALID_SHAPE");
  }
  return reshape(x, withRows(isBatched ? shape : [1, ...shape], rank));
}

/** A shape `[N, C, H, W]` without the axes that the input lacks. */
export function withAxesOf(x: Tensor, shape: Shape, rank: SpatialRank): Shape {
  const isBatched = x.shape.length === rank + 2;
  return shape.filter((_, axis) => (axis > 0 || isBatched) && (axis !== 2 || rank === 2));
}

export function withRows(shape: Shape, rank: SpatialRank): Shape {
  return rank === 1 ? shape.toSpliced(2, 0, 1) : shape;
}

/** The last axes of an image's or a window's shape, as the caller gave them. */
export function formatSides(shape: Shape, rank: SpatialRank): string {
  return formatShape(shape.slice(-rank));
}

/** The windows along one axis of an image. */
export interface Windows {
  readonly axis: number;
  readonly length: number;
  readonly size: number;
  readonly stride: number;
  readonly dilation: number;
  readonly padding: Pair;
  readonly count: number;
}

/** No window starts past the last element. */
export function placeWindows(windows: Omit<Windows, "count">, ceilMode = false): Windows {
  const { length, size, stride, dilation, padding } = windows;
  const room = padding[0] + length + padding[1] + (ceilMode ? stride - 1 : 0);
  const count = Math.min(
    windowCount(room, size, stride, dilation),
    Math.ceil((padding[0] + length) / stride),
  );
  return { ...windows, count };
}

/** The windows in place of their axis, with the elements of each along a new first axis. */
export function stacked(images: Tensor, windows: Windows, filler: number | bigint): Tensor {
  const { axis, length, size, stride, dilation, padding, count } = windows;
  const after = Math.max((count - 1) * stride + (size - 1) * dilation + 1 - padding[0] - length, 0);
  const widths = images.shape.map((_, each): Pair => (each === axis ? [padding[0], after] : [0, 0]));
  const padded = pad(images, widths, filler);
  const { shape, strides, offset } = padded.view;
  return new Tensor(padded.device, padded.storage("pool"), {
    shape: [size, ...shape.with(axis, count)],
    strides: [dilation * strides[axis], ...strides.with(axis, stride * strides[axis])],
    offset,
  });
}

/** Each window's mean. What `ceilMode` adds past the padding never counts. */
export function averaged(images: Tensor, windows: Windows, includesPadding: boolean): Tensor {
  const { axis, length, size, stride, dilation, padding, count } = windows;
  const [first, end] = includesPadding
    ? [0, padding[0] + length + padding[1]]
    : [padding[0], padding[0] + length];
  const tapsBefore = (place: number): number => Math.min(Math.max(Math.ceil(place / dilation), 0), size);
  const counts = Float64Array.from(
    { length: count },
    (_, i) => tapsBefore(end - i * stride) - tapsBefore(first - i * stride),
  );
  const { dtype, device } = images;
  const shape = [count, ...images.shape.slice(axis + 1).fill(1)];
  return div(sum(stacked(images, windows, 0), 0), tensor(counts, { shape, dtype, device }));
}
