// Row-major bytes to and from a card's tiles, off the event loop.

import type { DType } from "../ir/dtype.js";
import { bytesOf, roundUpToTile, sizeOf, type TensorType } from "../ir/shape.js";
import { expected } from "../support/errors.js";
import { callAddon, runJob } from "./addon.js";
import { allocateHost } from "./memory.js";
import { dtypeNumber } from "./numberings.js";
import { usableProcessors } from "./processors.js";

type Bytes = ArrayBuffer | Uint8Array;

export interface LayoutOptions {
  /**
   * The dtype inside the tiles, if it is wider than the tensor's: f32 for any narrower float, bf16 for f8, and
   * i32 or u32 for bool and the narrow integers. A round trip keeps every bit pattern. Other floats come back
   * rounded to nearest even, and other integers wrapped.
   */
  readonly stored?: DType;
  readonly threads?: number;
  /** Where the result goes, in place of a new buffer. Its buffer is returned. */
  readonly into?: Uint8Array<ArrayBuffer>;
}

interface LayoutAddon {
  changeLayout(toTiles: boolean, rowMajor: Bytes, tiles: Bytes, ...settings: number[]): Promise<void>;
  changeLayoutNow(toTiles: boolean, rowMajor: Bytes, tiles: Bytes, ...settings: number[]): void;
}

/** Pads the last two axes of a row-major tensor with zeros to multiples of 32, and lays it out in tiles. */
export function tilize(source: Bytes, type: TensorType, options: LayoutOptions = {}): Promise<ArrayBuffer> {
  return changeLayout("tilize", source, type, options);
}

/** The reverse. `type` is again that of the row-major tensor. */
export function untilize(source: Bytes, type: TensorType, options: LayoutOptions = {}): Promise<ArrayBuffer> {
  return changeLayout("untilize", source, type, options);
}

/** The same on this thread, for a stack of matrices so small that a job would take longer. */
export function changeLayoutNow(
  direction: "tilize" | "untilize",
  [rowMajor, tiles]: readonly [Bytes, Bytes],
  { shape: [batches, rows, columns], dtype }: TensorType,
  stored: DType,
): void {
  const settings = [batches, rows, columns, dtypeNumber(dtype), dtypeNumber(stored), 1];
  callAddon((part: LayoutAddon) =>
    part.changeLayoutNow(direction === "tilize", rowMajor, tiles, ...settings),
  );
}

async function changeLayout(
  direction: "tilize" | "untilize",
  source: Bytes,
  { shape, dtype }: TensorType,
  { stored = dtype, threads = usableProcessors(), into }: LayoutOptions,
): Promise<ArrayBuffer> {
  if (shape.length < 2) throw expected(direction, "a shape of rank 2 or more", shape, "INVALID_SHAPE");
  const toTiles = direction === "tilize";
  const [batches, rows, columns] = [sizeOf(shape.slice(0, -2)), ...shape.slice(-2)];
  const tiled = { dtype: stored, shape: [batches, roundUpToTile(rows), roundUpToTile(columns)] };
  const result = into ?? new Uint8Array(allocateHost(bytesOf(toTiles ? tiled : { shape, dtype })));
  const [rowMajor, tiles] = toTiles ? [source, result] : [result, source];
  const settings = [batches, rows, columns, dtypeNumber(dtype), dtypeNumber(stored), threads];
  await runJob((part: LayoutAddon) => part.changeLayout(toTiles, rowMajor, tiles, ...settings));
  return result.buffer;
}
