// The bytes that kernels/dataflow/ moves to or from DRAM, in one walk over a view.
import { DTYPES } from "../../../graph/dtype.js";
import { BFP8 } from "../../../graph/reference/block-float.js";
import { sizeOf, TILE_SIDE } from "../../../graph/shape.js";
import type { Access, Expression } from "../../../schedule/kernel.js";
import { isWholeMatrices, storageOf, tilesIn } from "../storage.js";
import { ACROSS, DOWN, lengthOf } from "../walk.js";

export function tilesOf({ view: { shape } }: Access): number {
  return sizeOf(shape.slice(0, DOWN)) * tilesIn(lengthOf(shape, DOWN)) * tilesIn(lengthOf(shape, ACROSS));
}

export function bytesReadFor({ operands }: Expression): number {
  return operands.reduce((bytes, operand) => bytes + bytesMoved(operand) + bytesOfIndices(operand), 0);
}

/** Exact, but that a slice's ragged tiles may move with their padding, and a packed piece may be short. */
export function bytesMoved(access: Access): number {
  let bytes = 0;
  for (const [rows, down] of extentsAlong(access, DOWN)) {
    for (const [columns, across] of extentsAlong(access, ACROSS)) {
      bytes += down * across * bytesOfTile(access, rows, columns);
    }
  }
  return sizeOf(access.view.shape.slice(0, DOWN)) * bytes;
}

/** A scatter reads them too. */
export function bytesOfIndices({ lookup }: Access): number {
  return lookup ? bytesMoved(lookup.indices) : 0;
}

/** The distinct elements of a tile along an axis, and how many tiles have that many. */
function extentsAlong({ view, lookup }: Access, axis: number): [extent: number, tiles: number][] {
  const length = lengthOf(view.shape, axis);
  if (!lookup && !view.strides.at(axis)) return [[1, tilesIn(length)]];
  return [
    [TILE_SIDE, Math.floor(length / TILE_SIDE)],
    [length % TILE_SIDE, 1],
  ];
}

function bytesOfTile(access: Access, rows: number, columns: number): number {
  const { stored, pageBytes } = storageOf(access.buffer);
  if (access.buffer.isBfp8) return rows * (columns + Math.ceil(columns / BFP8.blockLength));
  if (rows > 1 && columns > 1 && isWholeMatrices(access))
    return rows > TILE_SIDE / 2 ? pageBytes : pageBytes / 2;
  return rows * columns * DTYPES[stored].bytes;
}
