import { TenstileError } from "../support/errors.js";
import { DTYPES, type DType } from "./dtype.js";
import type { StorageFormat } from "./storage-formats.js";

/** The length of each axis. */
export type Shape = readonly number[];

export interface TensorType {
  readonly dtype: DType;
  readonly shape: Shape;
  /** Only of a buffer that `quantize` made. Nothing else writes such a buffer. */
  readonly format?: StorageFormat;
}

export const MAX_RANK = 8;
export const TILE_SIDE = 32;

// This and `sameShape` are loops, since an array's methods are slow on the frozen shapes of tensors.
export function sizeOf(shape: Shape): number {
  let size = 1;
  for (let axis = 0; axis < shape.length; axis++) {
    if (shape[axis] === 0) return 0;
    size *= shape[axis];
  }
  return size;
}

export function bytesOf({ dtype, shape }: TensorType): number {
  return sizeOf(shape) * DTYPES[dtype].bytes;
}

export function dequantized({ dtype, shape }: TensorType): TensorType {
  return { dtype, shape };
}

export function sameShape(a: Shape, b: Shape): boolean {
  if (a.length !== b.length) return false;
  for (let axis = 0; axis < a.length; axis++) if (a[axis] !== b[axis]) return false;
  return true;
}

export function formatShape(shape: Shape): string {
  return `[${shape.join(",")}]`;
}

export function formatType({ dtype, shape }: TensorType): string {
  return `${dtype}${formatShape(shape)}`;
}

export function roundUpToTile(length: number): number {
  return Math.ceil(length / TILE_SIDE) * TILE_SIDE;
}

/** The shape with its last two axes padded to whole tiles. */
export function tiledShape(shape: Shape): Shape {
  return shape.map((length, axis) => (axis < shape.length - 2 ? length : roundUpToTile(length)));
}

/** NumPy's broadcasting. */
export function broadcastShapes(where: string, shapes: readonly Shape[]): Shape {
  const rank = Math.max(...shapes.map((shape) => shape.length));
  const result = new Array<number>(rank).fill(1);
  for (const shape of shapes) {
    for (const [axis, length] of shape.entries()) {
      const aligned = axis + rank - shape.length;
      if (result[aligned] === 1) result[aligned] = length;
      else if (length !== 1 && length !== result[aligned]) {
        const listed = shapes.map(formatShape).join(" and ");
        throw new TenstileError("INVALID_SHAPE", `${where}: shapes ${listed} do not broadcast`);
      }
    }
  }
  return result;
}

export function broadcastsTo(from: Shape, to: Shape): boolean {
  const added = to.length - from.length;
  return added >= 0 && from.every((length, axis) => length === 1 || length === to[axis + added]);
}
