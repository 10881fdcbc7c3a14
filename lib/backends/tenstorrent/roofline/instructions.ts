// The instructions of a reader or a writer. The figures are fitted to ttsim's clock, and
// test/tenstorrent/clock.test.js holds them to it.

import type { Access } from "../../../compiler/kernel.js";
import { DTYPES } from "../../../ir/dtype.js";
import { TILE_SIDE } from "../../../ir/shape.js";
import type { Chip } from "../driver/driver.js";
import { repeatsAlong } from "../lower/paging.js";
import { batchTilesFor, type Factor, type Route, type Stream } from "../lower/streams.js";
import { ACROSS, DOWN, lengthOf, type Walk } from "../lower/walk.js";
import { storageOf } from "../storage.js";
import { extentsAlong, movesAsPage } from "./traffic.js";

const FACE_SIDE = TILE_SIDE / 2;
const READ_ALIGNMENT: Record<Chip, number> = { wormhole: 32, blackhole: 64 };
const WRITE_ALIGNMENT = 16;

/** In kernels/dataflow/pages.h, for each view but for `launch`. */
const PAGED = {
  launch: 130,
  start: 30,
  page: 28,
  inPieces: 42,
  secondPiece: 18,
  batch: 120,
  run: 150,
  runForLoop: 20,
};
/** For any view. */
const GENERAL = {
  launch: 600,
  walk: 90,
  tile: 200,
  page: 60,
  rows: 60,
  row: 35,
  rowPiece: 27,
  piece: 130,
  staged: 87,
};
const ELEMENT = { staged: 7, repeated: 3, dequantized: 20, quantized: 40, lookedUp: 30, clearedRow: 38 };

/** Of the first core, which visits `tiles` tiles. */
export function streamInstructions(
  { walk, operands, output, isPaged, repeatsHere }: Stream,
  tiles: number,
  chip: Chip,
): number {
  const forTile = [
    ...operands.map(
      (route) => tileInstructions(route, READ_ALIGNMENT[chip]) + (repeatsHere ? repeating(route.access) : 0),
    ),
    ...(output ? [tileInstructions(output, WRITE_ALIGNMENT, "write")] : []),
  ];
  const moving = tiles * forTile.reduce((sum, instructions) => sum + instructions, 0);
  if (!isPaged) return GENERAL.launch + moving + walk.shares[0].count * GENERAL.walk;
  const batches = Math.ceil(tiles / batchTilesFor(operands.length));
  return (
    PAGED.launch + moving + forTile.length * (PAGED.start + batches * PAGED.batch + runInstructions(walk))
  );
}

/** To read whole pages of a `Buffer`. */
export function pageInstructions(pages: number): number {
  return pages * GENERAL.page;
}

/** To read one tile of an operand of the matrix unit. */
export function factorInstructions(route: Route, chip: Chip): number {
  return tileInstructions(route, READ_ALIGNMENT[chip]) + (route.paging ? 0 : repeating(route.access));
}

/** To zero what lies past the end of the depth, in the last tile along it. */
export function clearingInstructions({ access, summed }: Factor): number {
  const { view, buffer } = access;
  const cleared = -lengthOf(view.shape, summed) & (TILE_SIDE - 1);
  if (cleared === 0 || buffer.format) return 0;
  const kept = Math.min(lengthOf(view.shape, summed === DOWN ? ACROSS : DOWN), TILE_SIDE);
  return (summed === DOWN ? TILE_SIDE : kept) * ELEMENT.clearedRow + kept * cleared * ELEMENT.repeated;
}

function runInstructions({ loops, shares }: Walk): number {
  const counts = loops.map(({ count }) => count).filter((count) => count > 1);
  const length = counts.at(-1) ?? 1;
  const runs = shares.reduce(
    (most, { first, count }) => Math.max(most, Math.ceil(((first % length) + count) / length)),
    0,
  );
  return runs * (PAGED.run + counts.length * PAGED.runForLoop);
}

/** For the first tile, which is the fullest. */
function tileInstructions(
  { access, paging }: Route,
  alignment: number,
  use: "read" | "write" = "read",
): number {
  if (paging?.secondPiece) return PAGED.inPieces + PAGED.secondPiece;
  if (paging) return paging.faceRowBytes ? PAGED.inPieces : PAGED.page;
  if (access.buffer.format && use === "write") return GENERAL.tile + TILE_SIDE ** 2 * ELEMENT.quantized;
  const indices = access.lookup
    ? tileInstructions({ access: access.lookup.indices }, READ_ALIGNMENT.wormhole)
    : 0;
  const [[[rows]], [[columns]]] = [DOWN, ACROSS].map((axis) => extentsAlong(access, axis));
  return GENERAL.tile + indices + movingInstructions(access, rows, columns, alignment);
}

/** As kernels/dataflow/pieces.h chooses. */
function movingInstructions(access: Access, rows: number, columns: number, alignment: number): number {
  if (movesAsPage(access, rows, columns)) return GENERAL.page;
  const { buffer, view, lookup } = access;
  const storage = storageOf(buffer);
  const [down = 0, across = 0] = [view.strides.at(DOWN), view.strides.at(ACROSS)];
  const { bytes } = DTYPES[storage.stored];
  const isSlice = !lookup && view.shape.length <= 2 && across === 1 && down === storage.columns;
  const shift = Math.floor(view.offset / storage.columns) * FACE_SIDE + (view.offset % storage.columns);
  /** All of a slice's pieces are staged, or none. Others' places are as good as random multiples of this many elements. */
  const stagedShare = (elements: number): number =>
    isSlice ? Number((shift * bytes) % alignment !== 0) : Math.max(0, 1 - (elements * bytes) / alignment);
  const staging = (pieces: number): number =>
    pieces * GENERAL.staged + rows * columns * (buffer.format ? ELEMENT.dequantized : ELEMENT.staged);
  const inPieces = (pieces: number, staged: number): number =>
    pieces * GENERAL.piece + (buffer.format ? 1 : staged) * staging(pieces);

  if (lookup?.indices.view.strides.at(ACROSS) && columns > 1)
    return rows * columns * ELEMENT.lookedUp + inPieces(rows * columns, stagedShare(1));
  if (!lookup && down === 1 && rows > 1 && (across !== 1 || columns === 1))
    return inPieces(columns * Math.ceil(rows / FACE_SIDE), 1);
  if (across !== 1 && columns > 1) return inPieces(rows * columns, stagedShare(1));
  const faces = Math.ceil(columns / FACE_SIDE);
  const distances = [view.offset, lookup?.stride ?? 0, ...view.strides.slice(0, ACROSS)];
  const startsFaces = distances.every((distance) => (distance % storage.columns) % FACE_SIDE === 0);
  if (!startsFaces) return inPieces(rows * (faces + Math.floor(columns / FACE_SIDE)), stagedShare(1));
  if (buffer.format || down % storage.columns !== 0) return inPieces(rows * faces, stagedShare(FACE_SIDE));
  return (
    GENERAL.rows +
    rows * (GENERAL.row + (lookup ? ELEMENT.lookedUp : 0) + faces * GENERAL.rowPiece) +
    stagedShare(FACE_SIDE) * staging(rows * faces)
  );
}

function repeating(access: Access): number {
  const [repeatsRow, repeatsColumn] = [DOWN, ACROSS].map((axis) => repeatsAlong(access, axis));
  const filledRows = repeatsRow ? 1 : TILE_SIDE;
  const doublings = 2 * Math.log2(TILE_SIDE);
  return (
    (repeatsColumn ? filledRows * TILE_SIDE * ELEMENT.repeated : 0) +
    (repeatsRow ? doublings * PAGED.inPieces : 0)
  );
}
