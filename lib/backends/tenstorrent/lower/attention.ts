// Fused attention. One core has all the work of a tile's worth of queries.
import type { CircularBuffer } from "../../../drivers/driver.js";
import { TenstileError } from "../../../errors.js";
import { TILE_SIDE } from "../../../graph/shape.js";
import type { Access, AttentionHead, Kernel } from "../../../schedule/kernel.js";
import { ArgumentList, bitsOfFloat } from "../arguments.js";
import {
  assemble,
  BUFFER,
  type Context,
  type Design,
  exactBuffer,
  type Lowered,
  STATE_TILES,
} from "../program.js";
import { storageOf, tilesIn } from "../storage.js";
import { ACROSS, axesOf, DOWN, lengthOf, loopsOver, spreadWalk } from "../walk.js";

/** The room in L1 for one tile's worth of queries, keys or values, which bounds the size of a head. */
const SLOT_TILES = 32;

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
  const sizes = [SLOT_TILES, tilesIn(depth), bitsOfFloat(head.scale), mask !== undefined];
  const design: Design = {
    reader: { file: "dataflow/attention_reader.cpp", arguments: reader.forDataflow() },
    compute: { template: { name: "attention" }, arguments: new ArgumentList(walk).add(...sizes) },
    outputWalk: walk,
    circularBuffers: circularBuffersOf(head),
    notes: [NOTE],
  };
  return assemble(kernel, design, context);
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
