// Fused attention. One core has all the work of a tile's worth of queries.
import type { CircularBuffer } from "../../../drivers/driver.js";
import { TenstileError } from "../../../errors.js";
import { TILE_SIDE } from "../../../graph/shape.js";
import type { Access, AttentionHead, Kernel } from "../../../schedule/kernel.js";
import { ArgumentList, bitsOfFloat } from "../arguments.js";
import { bytesMoved } from "../model/traffic.js";
import type { HeadWork } from "../model/work.js";
import {
  assemble,
  BUFFER,
  type Context,
  type Design,
  exactBuffer,
  type Lowered,
  STATE_TILES,
} from "../program.js";
import { storageOf, tilesIn, travelsAsBf16 } from "../storage.js";
import { ACROSS, axesOf, DOWN, lengthOf, loopsOver, spreadWalk, type Walk } from "../walk.js";

/** The room in L1 for one tile's worth of queries, keys or values, which bounds the size of a head. */
const SLOT_TILES = 32;

/** Vector instructions for a tile of each, as the emulator counts them. */
const INSTRUCTIONS = { queries: 2120, scores: 3449, values: 128 };

const NOTE =
  "attention multiplies on the matrix unit, which ttsim measures as off by about 2e-3 of the largest output";

export function lowerAttention(kernel: Kernel, head: AttentionHead, context: Context): Lowered {
  const { shape } = kernel;
  const { q, k, v, mask, keyStart, keyEnd } = head;
  const [depth, width] = [lengthOf(q.view.shape, ACROSS), lengthOf(shape, ACROSS)];
  if (tilesIn(Math.max(depth, width)) > SLOT_TILES) {
    const sizes = `at most ${SLOT_TILES * TILE_SIDE} wide on a card, received ${depth} and ${width}`;
    throw new TenstileError("UNSUPPORTED", `attention: expected keys and values ${sizes}`);
  }
  const queries = loopsOver(shape, axesOf(shape).slice(0, ACROSS));
  const walk = spreadWalk(context.info.grid, shape, queries, loopsOver(shape, [ACROSS]));
  const reader = new ArgumentList(walk).add(SLOT_TILES).factor(q, ACROSS).factor(k, ACROSS).factor(v, DOWN);
  // q stands in for what is left out, so that one program serves with and without it.
  for (const optional of [mask, keyStart, keyEnd]) reader.add(optional !== undefined).access(optional ?? q);
  const sizes = [
    SLOT_TILES,
    tilesIn(depth),
    bitsOfFloat(head.scale),
    mask !== undefined,
    mask !== undefined && travelsAsBf16(mask),
  ];
  const design: Design = {
    reader: { file: "dataflow/attention_reader.cpp", arguments: reader.forDataflow() },
    compute: { template: { name: "attention" }, arguments: new ArgumentList(walk).add(...sizes) },
    outputWalk: walk,
    circularBuffers: circularBuffersOf(head),
    notes: [NOTE],
    work: () => workOfAttention(head, walk),
  };
  return assemble(kernel, design, context);
}

/** Which keys lie within bounds is not known beforehand, so with bounds it counts one tile of them. */
function workOfAttention({ q, k, v, mask, keyStart, keyEnd }: AttentionHead, walk: Walk): HeadWork {
  const tilesAlong = ({ view }: Access, axis: number): number => tilesIn(lengthOf(view.shape, axis));
  const bytesOf = (access?: Access): number => (access ? bytesMoved(access) : 0);
  const seenTiles = keyStart || keyEnd ? 1 : tilesAlong(k, DOWN);
  const bytesIfAllSeen = tilesAlong(q, DOWN) * (bytesOf(k) + bytesOf(v)) + bytesOf(mask);
  const jobs = walk.shares[0].count / tilesAlong(v, ACROSS);
  const { queries, scores, values } = INSTRUCTIONS;
  return {
    readBytes:
      bytesOf(q) + bytesOf(keyStart) + bytesOf(keyEnd) + (bytesIfAllSeen * seenTiles) / tilesAlong(k, DOWN),
    tileProducts: jobs * seenTiles * (tilesAlong(q, ACROSS) + tilesAlong(v, ACROSS)),
    vectorInstructions: jobs * (queries + seenTiles * (scores + values * tilesAlong(v, ACROSS))),
  };
}

function circularBuffersOf({ q, k, v }: AttentionHead): CircularBuffer[] {
  const panels = (index: number, { buffer }: Access): CircularBuffer => ({
    index,
    format: storageOf(buffer).format,
    tiles: 2 * SLOT_TILES,
  });
  return [
    panels(BUFFER.left, q),
    panels(BUFFER.right, k),
    panels(BUFFER.values, v),
    { index: BUFFER.weights, format: "f32", tiles: 1 },
    exactBuffer(BUFFER.mask, 2),
    exactBuffer(BUFFER.bounds, 2),
    exactBuffer(BUFFER.kept, SLOT_TILES),
    exactBuffer(BUFFER.state, STATE_TILES),
  ];
}
