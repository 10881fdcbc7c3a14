// How a tensor lies in a card's memory.

import type { Access } from "../../compiler/kernel.js";
import type { DType } from "../../ir/dtype.js";
import { formatType, sizeOf, type TensorType, TILE_SIDE } from "../../ir/shape.js";
import { TenstileError } from "../../support/errors.js";
import { type Memory, TILE_BYTES, type TileFormat } from "./driver/driver.js";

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

/** Of the banks of an n150's DRAM, and of a p150's. As in kernels/dataflow/access.h. */
const BANK_MULTIPLE = 24;
const MOST_PADDING = 1 / 4;

/** The type of a plan's slot, with what the card has decided for it. */
export interface PlacedType extends TensorType {
  readonly memory?: Memory;
  /** Of a copy that keeps its pages row by row, whatever its size. */
  readonly isByRows?: boolean;
}

/** A stack of matrices, each padded to whole tiles, a page to a tile. */
export interface Storage {
  readonly stored: DType;
  /** Of its tiles in L1. Integers travel as f32 tiles too: nothing on their way looks at the bits. */
  readonly format: "f32" | "bf16";
  /** Of its tiles in DRAM. */
  readonly pageFormat: TileFormat;
  readonly matrices: number;
  readonly rows: number;
  readonly columns: number;
  readonly pageBytes: number;
  readonly pages: number;
  /**
   * 0 if the pages go row by row. Those of a large quantized matrix go column by column, this many to each. That is a
   * multiple of the banks, so each row of tiles lies in one bank, and a bank's share of a column in one piece.
   */
  readonly pagesDown: number;
  readonly memory: Memory;
}

export function holds(dtype: DType): boolean {
  return dtype in STORED_AS;
}

export function tilesIn(length: number): number {
  return Math.ceil(length / TILE_SIDE);
}

/** The last two axes are tiled. A vector is wrapped into rows of 32, so that it fills its tiles. */
export function storageOf(type: PlacedType): Storage {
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
  const padded = Math.ceil(tilesIn(rows) / BANK_MULTIPLE) * BANK_MULTIPLE;
  const isWeight = type.format !== undefined && !type.isByRows && matrices === 1 && columns >= TILE_SIDE;
  const pagesDown = isWeight && padded <= (1 + MOST_PADDING) * tilesIn(rows) ? padded : 0;
  const pages = sizeOf([matrices, pagesDown || tilesIn(rows), tilesIn(columns)]);
  // A `quantize` to a format that the card lacks is decomposed, so no buffer has one.
  const pageFormat = (type.format ?? format) as TileFormat;
  const [pageBytes, memory] = [TILE_BYTES[pageFormat], type.memory ?? "dram"];
  return { stored, format, pageFormat, matrices, rows, columns, pageBytes, pages, pagesDown, memory };
}

export function travelsAsBf16({ buffer }: Access): boolean {
  return STORED_AS[buffer.dtype] === "bf16";
}

export function bytesIn({ pageBytes, pages }: Pick<Storage, "pageBytes" | "pages">): number {
  return pageBytes * pages;
}
