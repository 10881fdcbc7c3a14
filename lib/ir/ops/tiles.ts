// Moves to and from the tile layout, bit for bit.
import { padded, updated, viewed } from "../build.js";
import type { Element } from "../dtype.js";
import { castElement } from "../element.js";
import { makeNode } from "../node.js";
import { pick } from "../reference/arrays.js";
import { roundUpToTile, type Shape, sameShape, sizeOf, TILE_SIDE, tiledShape } from "../shape.js";
import { contiguousView, type View } from "../view.js";
import type { AnchorTraits, OpDefinition, Rules } from "./definition.js";

export interface Tilize {
  readonly op: "tilize";
}

export interface Untilize {
  readonly op: "untilize";
}

const FACE_SIDE = TILE_SIDE / 2;

const WHOLE = {
  reads: "buffers",
  writes: "buffer",
  shape: ({ shape }) => shape,
} satisfies AnchorTraits<unknown>;

export const tilize = {
  arity: () => 1,
  anchor: WHOLE,
  rules: ({ shape, inputs }) => tileRules(inputs[0].shape, shape),
  attributes: () => [],
  reference({ dtype, shape, inputs }, [plain]) {
    const tiled = new Array<Element>(sizeOf(shape)).fill(castElement(0, "i32", dtype));
    for (const [i, position] of tiledPositions(inputs[0].shape).entries()) tiled[position] = plain[i];
    return tiled;
  },
  decompose(node) {
    const faces = facesOf(node.shape);
    const inOrder = viewed(padded(node.inputs[0], node.shape, 0), faces);
    return updated(makeNode({ op: "blank" }, node), contiguousView(faces.shape), inOrder);
  },
} satisfies OpDefinition<Tilize>;

export const untilize = {
  arity: () => 1,
  anchor: WHOLE,
  rules: ({ shape, inputs }) => tileRules(shape, inputs[0].shape),
  attributes: () => [],
  reference: ({ shape }, [tiled]) => pick(tiled, tiledPositions(shape)),
  decompose({ shape, inputs: [tiled] }) {
    const faces = facesOf(tiled.shape);
    const whole = updated(
      makeNode({ op: "blank" }, tiled),
      faces,
      viewed(tiled, contiguousView(faces.shape)),
    );
    return sameShape(tiled.shape, shape) ? whole : viewed(whole, { ...contiguousView(tiled.shape), shape });
  },
} satisfies OpDefinition<Untilize>;

function tileRules(plain: Shape, tiled: Shape): Rules {
  return [[plain.length >= 2 && sameShape(tiledShape(plain), tiled), "the shape must be whole tiles"]];
}

/** Where the tile layout puts each element of a row-major tensor. */
function tiledPositions(shape: Shape): number[] {
  const [rows, columns] = shape.slice(-2);
  const [paddedRows, paddedColumns] = [roundUpToTile(rows), roundUpToTile(columns)];
  return Array.from({ length: sizeOf(shape) }, (_, i) => {
    const line = Math.floor(i / columns);
    const [row, column] = [Math.floor(line / rows) * paddedRows + (line % rows), i % columns];
    const tile = Math.floor(row / TILE_SIDE) * (paddedColumns / TILE_SIDE) + Math.floor(column / TILE_SIDE);
    const face = (row % TILE_SIDE < FACE_SIDE ? 0 : 2) + (column % TILE_SIDE < FACE_SIDE ? 0 : 1);
    return ((tile * 4 + face) * FACE_SIDE + (row % FACE_SIDE)) * FACE_SIDE + (column % FACE_SIDE);
  });
}

/** Walks a padded row-major tensor in the order of the tile layout. */
function facesOf(shape: Shape): View {
  const columns = shape[shape.length - 1];
  return {
    shape: [sizeOf(shape) / columns / TILE_SIDE, columns / TILE_SIDE, 2, 2, FACE_SIDE, FACE_SIDE],
    strides: [TILE_SIDE * columns, TILE_SIDE, FACE_SIDE * columns, FACE_SIDE, columns, 1],
    offset: 0,
  };
}
