// Layer norm and RMS norm. Where there are few tiles of rows, a crew splits each.

import type { KernelOf } from "../../../compiler/kernel.js";
import { TILE_SIDE } from "../../../ir/shape.js";
import { gatheringClocks } from "../roofline/crews.js";
import { mathThreadInstructions, repeated, together, vectorWork } from "../roofline/vector.js";
import type { AnchorWork } from "../roofline/work.js";
import { tilesIn } from "../storage.js";
import { ArgumentList, bitsOfFloat } from "./arguments.js";
import { addCrew, coresIn, crewWalk, memberArguments } from "./crews.js";
import {
  assemble,
  BUFFER,
  type Context,
  type Design,
  exactBuffer,
  type Lowered,
  readerOf,
  spareTiles,
} from "./program.js";
import { streamOf } from "./streams.js";
import { ACROSS, axesOf, DOWN, type Loop, lengthOf, loopsOver, turnsOf, type Walk } from "./walk.js";

/** Each member has room for the sums of all, twice. */
const LARGEST_CREW = 16;
const [GATHERINGS, PASSES] = [2, 3];

/** Vector instructions for four rows: of a tile, of a whole line, and to take in a member's sums. As the emulator counts them. */
const NORMS = {
  layerNorm: { variant: "LayerNorm", tile: 76, line: 200, member: 12 },
  rmsNorm: { variant: "RmsNorm", tile: 48, line: 85, member: 12 },
};

export type NormKind = keyof typeof NORMS;

export function isNorm(kind: string): kind is NormKind {
  return kind in NORMS;
}

interface Division {
  readonly crew: number;
  /** Of a line, for each member. */
  readonly partTiles: number;
}

export function lowerNorm(kernel: KernelOf<"normalize">, kind: NormKind, context: Context): Lowered {
  const { shape, anchor } = kernel;
  const { info } = context;
  const [rows, columns] = [Math.min(lengthOf(shape, DOWN), TILE_SIDE), lengthOf(shape, ACROSS)];
  const lines = loopsOver(shape, axesOf(shape).slice(0, ACROSS));
  const mostMembers = Math.min(LARGEST_CREW, Math.floor(coresIn(info.grid) / turnsOf(lines)));
  const division = divide(kind, rows, tilesIn(columns), mostMembers);
  const { crew, partTiles } = division;
  const buffers = [
    exactBuffer(BUFFER.state, 1),
    exactBuffer(BUFFER.shared, 1),
    exactBuffer(BUFFER.gathered, GATHERINGS * LARGEST_CREW),
  ];
  const chunkTiles = spareTiles(kernel, info, buffers);
  const fits = partTiles <= chunkTiles;
  const walkOf = (...passes: Loop[]): Walk =>
    crewWalk(
      info.grid,
      shape,
      [lines, [...passes, { axis: ACROSS, count: partTiles, step: TILE_SIDE }]],
      crew,
      (rank) => ({
        column: rank * partTiles * TILE_SIDE,
      }),
    );
  const walk = walkOf();
  const constants = [columns, 1 / columns, Math.sqrt(anchor.epsilon)].map(bitsOfFloat);
  const design: Design = {
    reader: readerOf(
      streamOf(walkOf({ axis: ACROSS, count: fits ? 1 : PASSES, step: 0 }), anchor.prologue.operands),
    ),
    writer: {
      file: "dataflow/norm_writer.cpp",
      addArguments: (list) => addCrew(list, crew, info),
      ownArguments: memberArguments,
    },
    compute: {
      template: { name: "norm", variant: NORMS[kind].variant },
      arguments: new ArgumentList(walk).add(partTiles, chunkTiles, crew, ...constants),
    },
    outputWalk: walk,
    circularBuffers: [exactBuffer(BUFFER.kept, chunkTiles), ...buffers],
    semaphores: 1,
    notes: fits ? [] : [`${kind} reads its input three times: ${columns} elements do not fit in L1`],
    work: () => workOfLines(kind, rows, division, walk.shares[0].count / partTiles),
  };
  return assemble(kernel, design, context);
}

/** Only the norm's own work is weighed. A body takes about half as much again for each tile. */
function divide(kind: NormKind, rows: number, tiles: number, mostMembers: number): Division {
  const choices = Array.from({ length: Math.max(mostMembers, 1) }, (_, index) => {
    const partTiles = Math.ceil(tiles / (index + 1));
    const division = { crew: Math.ceil(tiles / partTiles), partTiles };
    const { vector, stalledClocks } = workOfLines(kind, rows, { ...division, partTiles: 1.5 * partTiles }, 1);
    return { division, clocks: mathThreadInstructions(vector) + stalledClocks };
  });
  return choices.reduce((best, choice) => (choice.clocks < best.clocks ? choice : best)).division;
}

function workOfLines(
  kind: NormKind,
  rows: number,
  { crew, partTiles }: Division,
  lines: number,
): Required<Pick<AnchorWork, "vector" | "stalledClocks">> {
  const { tile, line, member } = NORMS[kind];
  const fourRows = Math.ceil(rows / 4);
  const gathering = together(vectorWork(0, 0, 1), repeated(crew - 1, vectorWork(member * fourRows, 1, 1, 0)));
  const forLine = together(
    vectorWork(32 + line * fourRows, 3, 1, 3),
    repeated(partTiles, vectorWork(tile * fourRows, PASSES, 4, 1)),
    repeated(crew > 1 ? GATHERINGS : 0, gathering),
  );
  return { vector: repeated(lines, forLine), stalledClocks: GATHERINGS * gatheringClocks(crew, 1, rows) };
}
