// Small tensors go to and from a card within a run's own messages, since a message costs more than they do.

import { changeLayoutNow } from "../../../addon/layout.js";
import { bytesOf, type TensorType, TILE_SIDE } from "../../../ir/shape.js";
import type { BufferId, Driver } from "../driver/driver.js";
import { bytesIn, type Storage, storageOf } from "../storage.js";
import { matricesOf, resized } from "./memory.js";

/** Of their tiles. A result is read in case it is wanted, so that must cost less. */
const LARGEST_INPUT = 64 * 1024;
const LARGEST_RESULT = 16 * 1024;
const FACE_SIDE = TILE_SIDE / 2;

const scratch = new ArrayBuffer(LARGEST_INPUT);

function isWithin(type: TensorType, largest: number): boolean {
  const bytes = bytesOf(type);
  return !type.format && bytes > 0 && bytes <= largest && bytesIn(storageOf(type)) <= largest;
}

export const isSmallInput = (type: TensorType): boolean => isWithin(type, LARGEST_INPUT);
export const isSmallResult = (type: TensorType): boolean => isWithin(type, LARGEST_RESULT);

/** Queues a new buffer with these elements. */
export function queueUpload(driver: Driver, bytes: ArrayBuffer, type: TensorType): BufferId {
  const storage = storageOf(type);
  const matrices = matricesOf(type, storage);
  const tiles = new Uint8Array(scratch, 0, bytesIn(storage));
  changeLayoutNow("tilize", [resized(bytes, bytesOf(matrices)), tiles], matrices, storage.stored);
  const id = driver.allocate(storage.pageBytes, storage.pages);
  driver.fill(
    id,
    new Uint32Array(scratch, 0, Math.ceil(bytesToLastElement(storage) / Uint32Array.BYTES_PER_ELEMENT)),
  );
  return id;
}

/** How many of a buffer's bytes come before the padding that it ends in. */
export function bytesToLastElement({ rows, columns, pageBytes, pages }: Storage): number {
  const [row, column] = [(rows - 1) % TILE_SIDE, (columns - 1) % TILE_SIDE];
  const face = 2 * Math.floor(row / FACE_SIDE) + Math.floor(column / FACE_SIDE);
  const elements = (face * FACE_SIDE + (row % FACE_SIDE)) * FACE_SIDE + (column % FACE_SIDE) + 1;
  return pageBytes * (pages - 1 + elements / TILE_SIDE ** 2);
}

/** A tensor's row-major bytes, from that much of its buffer. */
export function elementsIn(start: Uint8Array, type: TensorType): ArrayBuffer {
  const storage = storageOf(type);
  const matrices = matricesOf(type, storage);
  const [rowMajor, tiles] = [
    new ArrayBuffer(bytesOf(matrices)),
    new Uint8Array(scratch, 0, bytesIn(storage)),
  ];
  tiles.set(start);
  changeLayoutNow("untilize", [rowMajor, tiles], matrices, storage.stored);
  return resized(rowMajor, bytesOf(type));
}
