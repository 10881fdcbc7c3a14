// The bytes that kernels/dataflow/ moves to or from a buffer, in one walk over a view.

import type { Access } from "../../../compiler/kernel.js";
import { DTYPES } from "../../../ir/dtype.js";
import { sizeOf, TILE_SIDE } from "../../../ir/shape.js";
import { STORAGE_FORMATS } from "../../../ir/storage-formats.js";
import type { Memory } from "../driver/driver.js";
import { pagingOf } from "../lower/paging.js";
import type { Route } from "../lower/streams.js";
import { ACROSS, DOWN, lengthOf } from "../lower/walk.js";
import { storageOf, tilesIn } from "../storage.js";

/** Bytes, by where their buffer lies. */
export interface Traffic {
  readonly dramBytes: number;
  readonly l1Bytes?: number;
}

export function trafficIn(memory: Memory, bytes: number): Required<Traffic> {
  return memory === "l1" ? { dramBytes: 0, l1Bytes: bytes } : { dramBytes: bytes, l1Bytes: 0 };
}

/** So many bytes of an access. */
export function trafficOf({ buffer }: Access, bytes: number): Required<Traffic> {
  return trafficIn(storageOf(buffer).memory, bytes);
}

export function totalTraffic(parts: readonly Traffic[], times = 1): Required<Traffic> {
  const total = (field: keyof Traffic): number =>
    times * parts.reduce((sum, part) => sum + (part[field] ?? 0), 0);
  return { dramBytes: total("dramBytes"), l1Bytes: total("l1Bytes") };
}

export function bytesOf({ dramBytes, l1Bytes = 0 }: Traffic): number {
  return dramBytes + l1Bytes;
}

export function tilesOf({ view: { shape } }: Access): number {
  return sizeOf(shape.slice(0, DOWN)) * tilesIn(lengthOf(shape, DOWN)) * tilesIn(lengthOf(shape, ACROSS));
}

/** Exact, but that a quantized view may cut across blocks. The indices of a lookup are not included. */
export function bytesMoved({ access, paging }: Route): number {
  if (paging) return tilesOf(access) * paging.pieceBytes * (paging.secondPiece ? 2 : 1);
  let bytes = 0;
  for (const [rows, down] of extentsAlong(access, DOWN)) {
    for (const [columns, across] of extentsAlong(access, ACROSS))
      bytes += down * across * bytesOfTile(access, rows, columns);
  }
  return sizeOf(access.view.shape.slice(0, DOWN)) * bytes;
}

export function trafficOfIndices({ access: { lookup } }: Route): Traffic[] {
  return lookup ? [trafficOf(lookup.indices, bytesMoved({ access: lookup.indices }))] : [];
}

/** Whether a tile that is not in a plain loop still moves as one transfer. */
export function movesAsPage(access: Access, rows: number, columns: number): boolean {
  return rows > 1 && columns > 1 && !access.buffer.format && pagingOf(access, "read") !== undefined;
}

/** The distinct elements of a tile along an axis, and how many tiles have that many. */
export function extentsAlong({ view, lookup }: Access, axis: number): [extent: number, tiles: number][] {
  const length = lengthOf(view.shape, axis);
  if (!lookup && !view.strides.at(axis)) return [[1, tilesIn(length)]];
  const extents: [number, number][] = [
    [TILE_SIDE, Math.floor(length / TILE_SIDE)],
    [length % TILE_SIDE, 1],
  ];
  return extents.filter(([extent, tiles]) => extent * tiles > 0);
}

function bytesOfTile(access: Access, rows: number, columns: number): number {
  const { stored, pageBytes } = storageOf(access.buffer);
  if (access.buffer.format) {
    const { blockLength, blockBytes } = STORAGE_FORMATS[access.buffer.format];
    return rows * Math.ceil(columns / blockLength) * blockBytes;
  }
  if (movesAsPage(access, rows, columns)) return rows > TILE_SIDE / 2 ? pageBytes : pageBytes / 2;
  return rows * columns * DTYPES[stored].bytes;
}
