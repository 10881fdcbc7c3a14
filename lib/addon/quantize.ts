// Tiles to a card's quantized pages, off the event loop.

import { runJob } from "./addon.js";
import { usableProcessors } from "./processors.js";

/** As in native/layout/block_float.h. */
export interface Quantizing {
  readonly tilesDown: number;
  readonly tilesAcross: number;
  readonly elementBytes: number;
  readonly bits: number;
  readonly pagesDown: number;
}

interface QuantizeAddon {
  quantizeTiles(tiles: ArrayBuffer, pages: ArrayBuffer, ...settings: number[]): Promise<void>;
}

export function quantizeTiles(tiles: ArrayBuffer, pages: ArrayBuffer, how: Quantizing): Promise<void> {
  const settings = [how.tilesDown, how.tilesAcross, how.elementBytes, how.bits, how.pagesDown];
  return runJob((part: QuantizeAddon) => part.quantizeTiles(tiles, pages, ...settings, usableProcessors()));
}
