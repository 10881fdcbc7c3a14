// How a tensor lies in a card's DRAM.
import { TILE_BYTES } from "../../drivers/driver.js";
import { TenstileError } from "../../errors.js";
import type { DType } from "../../graph/dtype.js";
import { formatType, sizeOf, type TensorType, TILE_SIDE } from "../../graph/shape.js";
import { contiguousView, sameWalk } from "../../graph/view.js";
import type { Access } from "../../schedule/kernel.js";

/** The dtype inside the tiles, for each that a card holds. */
const STORED_AS: Partial<Record<DType, DType>> = {
  f32: "f32",
  f16: "f32",
  bf16: "bf16",
  f8e4m3: "bf16",
  f8e5m2: "bf16",
  bool: "i32",
  u8: "i32",
  i8: "i32",
  u16: "i32",
  i16: "i32",
  i32: "i32",
  u32: "u32",
};

/** Kernels count elements and tiles in 32 bits, with a sign. */
export const MAX_COUNT = 2 ** 31 - 1;

/** A stack of matrices, each padded to whole tiles, a page to a tile. */
export interface Storage {
  readonly stored: DType;
  /** Of its tiles in L1. Integers travel as f32 tiles too: nothing on their way looks at the bits. */
  readonly format: "f32" | "bf16";
  readonly matrices: number;
  readonly rows: number;
  readonly columns: number;
  readonly pageBytes: number;
  readonly pages: number;
}

export function holds(dtype: DType): boolean {
  return dtype in STORED_AS;
}

export function tilesIn(length: number): number {
  return Math.ceil(length / TILE_SIDE);
}

/** The last two axes are tiled. A vector is wrapped into rows of 32, so that it fills its tiles. */
export function storageOf(type: TensorType): Storage {
  const stored = STORED_AS[type.dtype];
  if (!stored) throw new TenstileError("UNSUPPORTED", `A Tenstorrent card cannot hold ${type.dtype}`);
  const size = sizeOf(type.shape);
  if (size > MAX_COUNT) {
    const message = `${formatType(type)} has ${size} elements, and a tensor on a card may have ${MAX_COUNT}`;
    throw new TenstileError("OUT_OF_MEMORY", message);
  }
  const [rows, columns] =
    type.shape.length < 2 ? [tilesIn(size), Math.min(size, TILE_SIDE)] : type.shape.slice(-2);
  const matrices = sizeOf(type.shape.slice(0, -2));
  const format = stored === "bf16" ? "bf16" : "f32";
  const pages = sizeOf([matrices, tilesIn(rows), tilesIn(columns)]);
  const pageBytes = TILE_BYTES[type.isBfp8 ? "bfp8_b" : format];
  return { stored, format, matrices, rows, columns, pageBytes, pages };
}

/** Whether each tile of the view is a page of its buffer, and ends where that does. */
export function isWholeMatrices({ buffer, view: { shape, strides, offset }, lookup }: Access): boolean {
  const { rows, columns } = storageOf(buffer);
  const matrix = { shape: shape.slice(-2), strides: strides.slice(-2), offset: 0 };
  return (
    !lookup &&
    sameWalk(matrix, contiguousView([rows, columns])) &&
    [offset, ...strides.slice(0, -2)].every((distance) => distance % (rows * columns) === 0)
  );
}

export function travelsAsBf16({ buffer }: Access): boolean {
  return STORED_AS[buffer.dtype] === "bf16";
}

export function bytesIn({ pageBytes, pages }: Pick<Storage, "pageBytes" | "pages">): number {
  return pageBytes * pages;
}
