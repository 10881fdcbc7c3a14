// Running totals. A line is the run of tiles along the axis. Where there are too few lines to fill the grid, each is cut
// into parts, and a launch before the main one finds what each part carries over.

import type { KernelOf } from "../../../compiler/kernel.js";
import { wholeBuffer } from "../../../compiler/schedule/build-kernel.js";
import { computeTypeOf } from "../../../ir/dtype.js";
import { type Shape, TILE_SIDE } from "../../../ir/shape.js";
import { loadingOf } from "../codegen/compute.js";
import { type Grid, TILE_BYTES } from "../driver/driver.js";
import { pageInstructions } from "../roofline/instructions.js";
import { repeated, sweepOf, together, vectorWork } from "../roofline/vector.js";
import { travelsAsBf16 } from "../storage.js";
import { ArgumentList } from "./arguments.js";
import {
  assemble,
  BUFFER,
  type Context,
  type Design,
  exactBuffer,
  exactBufferFor,
  type Lowered,
  readerOf,
  WORKSPACE,
} from "./program.js";
import { type Stream, streamOf, streamTilesFor } from "./streams.js";
import { ACROSS, axesOf, DOWN, lengthOf, loopsOver, spreadWalk, turnsOf, type Walk } from "./walk.js";

/** Parts are read twice, so fewer or shorter ones would save less than the second launch takes. */
const [FEWEST_PARTS, FEWEST_TILES_IN_PART] = [4, 16];

/** As in `Scan` of kernels/compute/cumsum.h. */
const DIRECTIONS: Record<number, number> = { [ACROSS]: 0, [DOWN]: 1 };
const THROUGH_TILES = 2;

/** Vector instructions, as the emulator counts them. */
const INSTRUCTIONS = { start: 32, fourRowsAcross: 90, down: 128, throughTiles: 160 };

/** In tiles. A line that is not cut is one part. */
interface Lines {
  readonly walk: Walk;
  readonly count: number;
  readonly length: number;
  readonly parts: number;
  readonly partLength: number;
}

type Cumsum = KernelOf<"cumsum">;

export function lowerCumsum(kernel: Cumsum, context: Context): Lowered[] {
  const { grid } = context.info;
  const lines = linesOf(kernel.shape, axisOf(kernel), grid);
  const { walk, count, parts } = lines;
  const design = designScan(kernel, lines, grid, false);
  if (parts === 1) return [assemble(kernel, design, context)];

  const workspace = { dtype: "f32", shape: [count * parts, TILE_SIDE, TILE_SIDE] } as const;
  const carries = wholeBuffer(WORKSPACE, workspace);
  const carrying: Design = {
    ...designScan(kernel, lines, grid, true),
    outputWalk: spreadWalk(grid, workspace.shape, loopsOver(workspace.shape, axesOf(workspace.shape))),
  };
  const earlierParts = (core: number): number[] =>
    core < count * parts ? [core - (core % parts), core % parts] : [0, 0];
  const stream = termsOf(kernel, walk);
  const reader = new ArgumentList(walk).access(carries).stream(stream);
  const scanning: Design = {
    ...design,
    reader: { file: "dataflow/cumsum_reader.cpp", arguments: reader.forDataflow(earlierParts), stream },
  };
  const launches = [
    assemble({ ...kernel, output: carries }, carrying, context),
    assemble(kernel, scanning, context),
  ];
  return launches.map((launch) => ({ ...launch, workspace }));
}

/** Counted from the end, as a walk's are. */
function axisOf({ anchor, shape }: Cumsum): number {
  return anchor.axis - shape.length;
}

function linesOf(shape: Shape, axis: number, grid: Grid): Lines {
  const outer = loopsOver(
    shape,
    axesOf(shape).filter((other) => other !== axis),
  );
  const inner = loopsOver(shape, [axis]);
  const whole = spreadWalk(grid, shape, outer, inner);
  const [count, length] = [turnsOf(outer), turnsOf(inner)];
  const mostParts = Math.floor(Math.min(whole.shares.length / count, length / FEWEST_TILES_IN_PART));
  if (mostParts < FEWEST_PARTS) return { walk: whole, count, length, parts: 1, partLength: length };

  const partLength = Math.ceil(length / mostParts);
  const parts = Math.ceil(length / partLength);
  const shares = whole.shares.map((share, core) => {
    const [line, start] = [Math.floor(core / parts), (core % parts) * partLength];
    return {
      ...share,
      first: line * length + start,
      count: line < count ? Math.min(partLength, length - start) : 0,
    };
  });
  return { walk: { ...whole, shares }, count, length, parts, partLength };
}

function termsOf({ anchor }: Cumsum, walk: Walk): Stream {
  return streamOf(walk, anchor.operands, { firstBuffer: BUFFER.left, repeatsHere: true });
}

function designScan(kernel: Cumsum, lines: Lines, grid: Grid, givesCarry: boolean): Design {
  const { walk, count, length, parts, partLength } = lines;
  const [terms] = kernel.anchor.operands;
  const direction = DIRECTIONS[axisOf(kernel)] ?? THROUGH_TILES;
  const lane = computeTypeOf(terms.buffer.dtype) === "f32" ? "F32" : "I32";
  const carriesRead = givesCarry ? 0 : (count * parts * (parts - 1)) / 2;
  const tiles = walk.shares[0].count;
  return {
    reader: readerOf(termsOf(kernel, walk)),
    compute: {
      template: { name: "cumsum", variant: `Plus<${lane}>` },
      arguments: new ArgumentList(walk).add(direction, length, partLength, travelsAsBf16(terms), givesCarry),
    },
    outputWalk: walk,
    circularBuffers: [
      exactBufferFor(terms, BUFFER.left, streamTilesFor(1)),
      exactBuffer(BUFFER.values, grid.rows * grid.columns),
      exactBuffer(BUFFER.kept, 1),
      exactBuffer(BUFFER.state, 1),
    ],
    work() {
      const carriesOfLast = givesCarry ? 0 : parts - 1;
      return {
        reader: {
          dramBytes: carriesRead * TILE_BYTES.f32,
          instructions: pageInstructions(carriesOfLast),
          nocBytes: carriesOfLast * TILE_BYTES.f32,
        },
        vector: together(
          repeated(Math.ceil(tiles / length), sweepOf(INSTRUCTIONS.start)),
          repeated(carriesOfLast, vectorWork(INSTRUCTIONS.throughTiles, 1, 1)),
          // The carry is loaded, and for the body the totals.
          repeated(
            tiles,
            together(loadingOf(terms), vectorWork(instructionsForTile(kernel), 1, givesCarry ? 1 : 2)),
          ),
        ),
        outputTiles: givesCarry ? 0 : tiles,
      };
    },
  };
}

function instructionsForTile(kernel: Cumsum): number {
  const axis = axisOf(kernel);
  if (axis !== ACROSS) return axis === DOWN ? INSTRUCTIONS.down : INSTRUCTIONS.throughTiles;
  const rows = Math.min(lengthOf(kernel.shape, DOWN), TILE_SIDE);
  return Math.ceil(rows / 4) * INSTRUCTIONS.fourRowsAcross;
}
