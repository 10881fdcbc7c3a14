// Fused attention. One core has all the work of a tile's worth of queries.
import type { CircularBuffer } from "../../../drivers/driver.js";
import { TenstileError } from "../../../errors.js";
import { TILE_SIDE } from "../../../graph/shape.js";
import type { Access, AttentionHead, Kernel } from "../../../schedule/kernel.js";
import { ArgumentList, bitsOfFloat } from "../arguments.js";
import { bytesMoved } from "../model/traffic.js";
import type { HeadWork } from "../model/work.js";
import { assemble, BUFFER, type Context, type Design, exactBuffer, type Lowered } from "../program.js";
import { storageOf, tilesIn, travelsAsBf16 } from "../storage.js";
import { ACROSS, axesOf, DOWN, lengthOf, loopsOver, spreadWalk, type Walk } from "../walk.js";
import { changeAccess, transposed } from "./accesses.js";
import { MATRIX_UNIT, matrixUnitNote } from "./matrix-unit.js";

/** The room in L1 for one tile's worth of queries, keys or values, which bounds the size of a head. */
const SLOT_TILES = 32;

/** As in kernels/compute/attention.h. */
const STATE_TILES = 3;

/** Vector instructions for a tile of each, as the emulator counts them. */
const INSTRUCTIONS = {
  matrixUnit: { queries: 2184, scores: 3305, depth: 0, values: 128 },
  vectorUnit: { queries: 2216, scores: 3417, depth: 7680, values: 8880 },
};

const EXACT_NOTE = "attention multiplies in f32 on the vector unit, which is far slower than the matrix unit";

export function lowerAttention(kernel: Kernel, head: AttentionHead, context: Context): Lowered {
  const { shape } = kernel;
  const { q, v, mask, keyStart, keyEnd, precision } = head;
  const isExact = precision === "highest";
  const [depth, width] = [lengthOf(q.view.shape, ACROSS), lengthOf(shape, ACROSS)];
  if (tilesIn(Math.max(depth, width)) > SLOT_TILES) {
    const sizes = `at most ${SLOT_TILES * TILE_SIDE} wide on a card, received ${depth} and ${width}`;
    throw new TenstileError("UNSUPPORTED", `attention: expected keys and values ${sizes}`);
  }
  const queries = loopsOver(shape, axesOf(shape).slice(0, ACROSS));
  const walk = spreadWalk(context.info.grid, shape, queries, loopsOver(shape, [ACROSS]));
  const reader = new ArgumentList(walk).add(SLOT_TILES, isExact).factor(q, ACROSS);
  reader.factor(keysAsRead(head), isExact ? DOWN : ACROSS).factor(v, DOWN);
  // q stands in for what is left out, so that one program serves with and without it.
  for (const optional of [mask, keyStart, keyEnd]) reader.add(optional !== undefined).access(optional ?? q);
  const sizes = [
    SLOT_TILES,
    tilesIn(depth),
    bitsOfFloat(head.scale),
    mask !== undefined,
    widenedBuffers(head).reduce((bits, index) => bits | (1 << index), 0),
  ];
  const design: Design = {
    reader: { file: "dataflow/attention_reader.cpp", arguments: reader.forDataflow() },
    compute: {
      template: {
        name: "attention",
        variant: isExact ? "Unit::kVector" : "Unit::kMatrix",
        needsWholeDst: isExact,
      },
      arguments: new ArgumentList(walk).add(...sizes),
      fidelity: isExact ? undefined : MATRIX_UNIT[precision].fidelity,
    },
    outputWalk: walk,
    circularBuffers: circularBuffersOf(head),
    notes: [isExact ? EXACT_NOTE : matrixUnitNote("attention", precision)],
    work: () => workOfAttention(head, walk),
  };
  return assemble(kernel, design, context);
}

/** Only the matrix unit transposes a tile as it unpacks it. */
function keysAsRead({ k, precision }: AttentionHead): Access {
  return precision === "highest" ? changeAccess(k, transposed) : k;
}

/** The circular buffers whose tiles reach the vector unit as bf16. */
function widenedBuffers({ q, k, v, mask, precision }: AttentionHead): number[] {
  const operands = precision === "highest" ? { mask, left: q, right: k, values: v } : { mask };
  return Object.entries(operands).flatMap(([name, access]) =>
    access && travelsAsBf16(access) ? [BUFFER[name as keyof typeof operands]] : [],
  );
}

/** Which keys lie within bounds is not known beforehand, so with bounds it counts one tile of them. */
function workOfAttention(head: AttentionHead, walk: Walk): HeadWork {
  const { q, k, v, mask, keyStart, keyEnd, precision } = head;
  const tilesAlong = ({ view }: Access, axis: number): number => tilesIn(lengthOf(view.shape, axis));
  const bytesOf = (access?: Access): number => (access ? bytesMoved(access) : 0);
  const seenTiles = keyStart || keyEnd ? 1 : tilesAlong(k, DOWN);
  const bytesIfAllSeen = tilesAlong(q, DOWN) * (bytesOf(keysAsRead(head)) + bytesOf(v)) + bytesOf(mask);
  const jobs = walk.shares[0].count / tilesAlong(v, ACROSS);
  const isExact = precision === "highest";
  const { queries, scores, depth, values } = INSTRUCTIONS[isExact ? "vectorUnit" : "matrixUnit"];
  const [depthTiles, valueTiles] = [tilesAlong(q, ACROSS), tilesAlong(v, ACROSS)];
  return {
    readBytes:
      bytesOf(q) + bytesOf(keyStart) + bytesOf(keyEnd) + (bytesIfAllSeen * seenTiles) / tilesAlong(k, DOWN),
    tileProducts: isExact ? 0 : jobs * seenTiles * (depthTiles + valueTiles),
    vectorInstructions: jobs * (queries + seenTiles * (scores + depth * depthTiles + values * valueTiles)),
  };
}

function circularBuffersOf({ q, k, v, precision }: AttentionHead): CircularBuffer[] {
  const factors = (index: number, format: CircularBuffer["format"], tiles: number): CircularBuffer =>
    precision === "highest" ? exactBuffer(index, tiles) : { index, format, tiles };
  const panels = (index: number, { buffer }: Access): CircularBuffer =>
    factors(index, storageOf(buffer).format, 2 * SLOT_TILES);
  return [
    panels(BUFFER.left, q),
    panels(BUFFER.right, k),
    panels(BUFFER.values, v),
    factors(BUFFER.weights, "f32", 1),
    exactBuffer(BUFFER.mask, 2),
    exactBuffer(BUFFER.bounds, 2),
    exactBuffer(BUFFER.kept, SLOT_TILES),
    exactBuffer(BUFFER.state, STATE_TILES),
  ];
}
