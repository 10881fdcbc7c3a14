// Finds the views that kernels/dataflow/pages.h can move in plain loops: each tile is the same part of some page.

import type { Access } from "../../../compiler/kernel.js";
import { DTYPES } from "../../../ir/dtype.js";
import { TILE_SIDE } from "../../../ir/shape.js";
import { type Storage, storageOf, tilesIn } from "../storage.js";
import { ACROSS, axesOf, DOWN, lengthOf } from "./walk.js";

const FACE_SIDE = TILE_SIDE / 2;
const TILE_ELEMENTS = TILE_SIDE ** 2;
/** Positions have 32 bits. */
const MOST_PAGES = 2 ** 32 / TILE_ELEMENTS;
/** Of a read from Blackhole's DRAM, which is the strictest. */
const ALIGNMENT_BYTES = 64;

export interface Paging {
  readonly pageBytes: number;
  /** A tile moves as one piece of this size, or as two that are `secondPiece` apart. */
  readonly pieceBytes: number;
  readonly secondPiece: number;
  /** Not 0 if a tile is one row, from anywhere in its page. */
  readonly faceRowBytes: number;
  /** As positions, which count 1,024 for each page and 32 for each row of one. */
  readonly offset: number;
  readonly strides: readonly number[];
}

/** Where an element lies in a stack of matrices, or how far it is from another. */
interface Place {
  readonly matrix: number;
  readonly row: number;
  readonly column: number;
}

/** `count` tiles along an axis of the view, each `place` further on. Each holds `extent` distinct elements, but for the last. */
interface Steps {
  readonly axis: number;
  readonly place: Place;
  readonly count: number;
  readonly extent: number;
  readonly lastExtent: number;
}

/** Whether a view repeats along one of a tile's axes. */
export function repeatsAlong({ view, lookup }: Access, axis: number): boolean {
  return !lookup && lengthOf(view.shape, axis) > 1 && view.strides.at(axis) === 0;
}

/** A view that is written takes its tiles' padding with it, so that must be the buffer's own padding. */
export function pagingOf(access: Access, use: "read" | "write"): Paging | undefined {
  const { buffer, view, lookup } = access;
  const storage = asOneMatrix(storageOf(buffer));
  const [height, width] = [DOWN, ACROSS].map((axis) =>
    repeatsAlong(access, axis) ? 1 : lengthOf(view.shape, axis),
  );
  if (lookup || storage.pages > MOST_PAGES) return undefined;
  if (
    (height > 1 && view.strides.at(DOWN) !== storage.columns) ||
    (width > 1 && view.strides.at(ACROSS) !== 1)
  )
    return undefined;

  const origin = placeOf(view.offset, storage);
  const steps = axesOf(view.shape).map((axis) => stepsAlong(access, axis, storage));
  const places = [origin, ...steps.map(({ place }) => place)];
  const faceRowBytes = FACE_SIDE * DTYPES[storage.stored].bytes;
  const startsPages = places.every(({ row }) => row % TILE_SIDE === 0);
  const takesRows =
    height === 1 &&
    !buffer.format &&
    (storage.columns <= TILE_SIDE || steps.every(({ place }) => place.row % TILE_SIDE === 0)) &&
    places.every(({ row }) => (row * faceRowBytes) % ALIGNMENT_BYTES === 0);
  if (!(startsPages || takesRows) || places.some(({ column }) => column % TILE_SIDE !== 0)) return undefined;

  // The matrix unit takes a quantized page whole, and counts on zeros in its padding.
  const ownsPadding = use === "write" || buffer.format !== undefined;
  const fits = (side: "row" | "column", axis: number, end: number, ownsRest: boolean): boolean =>
    staysInside(origin[side], steps, side, axis, end, ownsRest);
  if (!fits("row", DOWN, storage.rows, ownsPadding && !takesRows)) return undefined;
  if (!fits("column", ACROSS, storage.columns, ownsPadding)) return undefined;
  return {
    pageBytes: storage.pageBytes,
    ...(buffer.format
      ? { pieceBytes: storage.pageBytes, secondPiece: 0 }
      : piecesOf(height, width, faceRowBytes)),
    faceRowBytes: startsPages ? 0 : faceRowBytes,
    offset: positionOf(origin, storage),
    strides: steps.map(({ axis, place }) => positionOf(place, storage) / (axis < DOWN ? 1 : TILE_SIDE)),
  };
}

/**
 * The bank that holds the first tile, if each step along this axis leads to the next page, and each step along any other
 * stays in its bank.
 */
export function firstBankOf(paging: Paging, along: number, banks: number): number | undefined {
  const { pageBytes, pieceBytes, offset, strides } = paging;
  const keepsBanks = strides.every((stride, index) => {
    const axis = index - strides.length;
    const pages = (stride * (axis < DOWN ? 1 : TILE_SIDE)) / TILE_ELEMENTS;
    return axis === along ? pages === 1 : pages % banks === 0;
  });
  return keepsBanks && pieceBytes === pageBytes ? (offset / TILE_ELEMENTS) % banks : undefined;
}

/** Matrices with no rows of padding between them are as good as one. */
function asOneMatrix(storage: Storage): Storage {
  const { matrices, rows } = storage;
  return rows % TILE_SIDE === 0 ? { ...storage, matrices: 1, rows: matrices * rows } : storage;
}

function placeOf(element: number, { rows, columns }: Storage): Place {
  const line = Math.trunc(element / columns);
  return { matrix: Math.trunc(line / rows), row: line % rows, column: element % columns };
}

function positionOf({ matrix, row, column }: Place, { rows, columns, pagesDown }: Storage): number {
  const [down, across] = [matrix * tilesIn(rows) + Math.trunc(row / TILE_SIDE), column / TILE_SIDE];
  const page = pagesDown ? across * pagesDown + down : down * tilesIn(columns) + across;
  return page * TILE_ELEMENTS + (row % TILE_SIDE) * TILE_SIDE;
}

function stepsAlong(access: Access, axis: number, storage: Storage): Steps {
  const { shape, strides } = access.view;
  const [length, side] = [lengthOf(shape, axis), axis < DOWN ? 1 : TILE_SIDE];
  const count = Math.ceil(length / side);
  const place = placeOf(count > 1 ? side * (strides.at(axis) ?? 0) : 0, storage);
  if (repeatsAlong(access, axis)) return { axis, place, count, extent: 1, lastExtent: 1 };
  return { axis, place, count, extent: Math.min(side, length), lastExtent: length - side * (count - 1) };
}

/** Whether no tile runs past the end of a row, or of a matrix. With `ownsRest`, a ragged tile must reach just that far. */
function staysInside(
  first: number,
  steps: readonly Steps[],
  side: "row" | "column",
  axis: number,
  end: number,
  ownsRest: boolean,
): boolean {
  const reaches = steps.map(({ place, count }) => place[side] * (count - 1));
  const least = reaches.reduce((sum, reach) => sum + Math.min(reach, 0), first);
  const most = reaches.reduce((sum, reach) => sum + Math.max(reach, 0), first);
  const own = steps.at(axis) as Steps;
  const ownReach = own.place[side] * (own.count - 1);
  // The last tile may be short, but it is the furthest only if each step leads on along this side.
  if (least < 0 || most + (own.place[side] === TILE_SIDE ? own.lastExtent : own.extent) > end) return false;
  if (!ownsRest || own.lastExtent === TILE_SIDE) return true;
  return least + ownReach + own.lastExtent === end && (own.count === 1 || ownReach > 0);
}

/** Only the faces that hold elements move, and of a single row only that. */
function piecesOf(
  height: number,
  width: number,
  faceRowBytes: number,
): Pick<Paging, "pieceBytes" | "secondPiece"> {
  const faceBytes = FACE_SIDE * faceRowBytes;
  const [isTall, isWide] = [height > FACE_SIDE, width > FACE_SIDE];
  if (height === 1) return { pieceBytes: faceRowBytes, secondPiece: isWide ? faceBytes : 0 };
  if (isWide) return { pieceBytes: (isTall ? 4 : 2) * faceBytes, secondPiece: 0 };
  return { pieceBytes: faceBytes, secondPiece: isTall ? 2 * faceBytes : 0 };
}
