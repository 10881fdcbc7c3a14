// Flash attention.

import { type Access, changeAccess, type KernelOf } from "../../../compiler/kernel.js";
import { attentionOperands } from "../../../ir/ops/attention.js";
import { TILE_SIDE } from "../../../ir/shape.js";
import { TenstileError } from "../../../support/errors.js";
import type { CircularBuffer } from "../driver/driver.js";
import { workOfAttention } from "../roofline/attention.js";
import { storageOf, tilesIn, travelsAsBf16 } from "../storage.js";
import { transposed } from "./accesses.js";
import { ArgumentList, bitsOfFloat } from "./arguments.js";
import {
  chooseJobs,
  type Jobs,
  keyCountOf,
  MOST_KEY_TILES,
  MOST_QUERY_TILES,
  type Problem,
  SLOT_TILES,
  walkOf,
  withHeadsAsRows,
} from "./attention-jobs.js";
import { addCrew, memberArguments } from "./crews.js";
import { MATRIX_UNIT, matrixUnitNote } from "./matrix-unit.js";
import {
  assemble,
  BUFFER,
  type Context,
  type Design,
  exactBuffer,
  exactBufferFor,
  type Lowered,
} from "./program.js";
import { type Factor, factorOf } from "./streams.js";
import { ACROSS, DOWN, lengthOf, type Walk } from "./walk.js";

/** The classes in kernels/compute/. The matrix unit reads 10 bits of a weight's fraction at HiFi4, and else 6. */
const UNITS = {
  highest: { variant: "ExactAttention", stateTiles: 3, keyTiles: 1 },
  high: { variant: "MatrixAttention<10>", stateTiles: 1, keyTiles: MOST_KEY_TILES },
  medium: { variant: "MatrixAttention<6>", stateTiles: 1, keyTiles: MOST_KEY_TILES },
  low: { variant: "MatrixAttention<6>", stateTiles: 1, keyTiles: MOST_KEY_TILES },
};

const EXACT_NOTE = "attention multiplies in f32 on the vector unit, which is far slower than the matrix unit";
const UNKNOWN_BOUNDS_NOTE = "the model counts every key, since their bounds are yet to be computed";

export function lowerAttention(given: KernelOf<"attention">, context: Context): Lowered {
  const { info } = context;
  const { anchor } = given;
  const problem = withHeadsAsRows({
    ...anchor,
    ...attentionOperands(anchor, anchor.operands),
    output: given.output,
  });
  const { q, mask, keyStart, keyEnd, blockTable, output, precision } = problem;
  const { shape } = output.view;
  const [depth, width] = [lengthOf(q.view.shape, ACROSS), lengthOf(shape, ACROSS)];
  if (tilesIn(Math.max(depth, width)) > SLOT_TILES) {
    const sizes = `at most ${SLOT_TILES * TILE_SIDE} wide on a card, received ${depth} and ${width}`;
    throw new TenstileError("UNSUPPORTED", `attention: expected keys and values ${sizes}`);
  }
  const jobs = chooseJobs(problem, info.grid);
  const { crew, splitsKeys, chunkTiles } = jobs;
  const walk = walkOf(shape, jobs, info.grid);
  const [queryTiles, factors] = [jobs.tilesDown * jobs.heads, factorsOf(problem)];

  const reader = addCrew(new ArgumentList(walk), crew, info);
  reader.add(splitsKeys, SLOT_TILES, queryTiles, chunkTiles, keyCountOf(problem));
  for (const factor of factors) reader.factor(factor);
  // q stands in for what is left out, so that one program serves with and without it.
  for (const optional of [mask, keyStart, keyEnd, blockTable])
    reader.add(optional !== undefined).access(optional ?? q);

  const scaling = scalingOf(problem);
  const compute = new ArgumentList(walk)
    .add(
      tilesIn(depth),
      bitsOfFloat(problem.scale),
      scaling.comesFirst,
      bitsOfFloat(scaling.exponent),
      bitsOfFloat(1 / scaling.exponent),
      widenedBuffers(problem),
    )
    .add(splitsKeys ? crew : 0, SLOT_TILES, queryTiles, mask !== undefined);
  const design: Design = {
    reader: { file: "dataflow/attention_reader.cpp", arguments: reader.forDataflow(memberArguments) },
    compute: {
      template: { name: "attention", variant: UNITS[precision].variant, needsWholeDst: true },
      arguments: compute,
      fidelity: precision === "highest" ? undefined : MATRIX_UNIT[precision].fidelity,
    },
    outputWalk: splitsKeys ? firstMembersOf(walk, crew) : walk,
    circularBuffers: circularBuffersOf(problem, jobs),
    semaphores: 1,
    notes: [
      precision === "highest" ? EXACT_NOTE : matrixUnitNote("attention", precision),
      ...([keyStart, keyEnd].some((bound) => bound && !bound.elements) ? [UNKNOWN_BOUNDS_NOTE] : []),
    ],
    work: () => workOfAttention({ problem, jobs, walk, factors, scalesFirst: scaling.comesFirst }, info.chip),
  };
  return assemble({ ...given, shape, output }, design, context);
}

function firstMembersOf(walk: Walk, crew: number): Walk {
  return {
    ...walk,
    shares: walk.shares.map((share, core) => (core % crew === 0 ? share : { ...share, count: 0 })),
  };
}

/** A plain positive scale does not change which score is largest, so it can wait for the exponential. */
function scalingOf({ scale, mask, precision }: Problem): { comesFirst: boolean; exponent: number } {
  const comesFirst = precision === "highest" || mask !== undefined || !(scale > 2 ** -64 && scale < 2 ** 64);
  return { comesFirst, exponent: Math.LOG2E * (comesFirst ? 1 : scale) };
}

/** Only the matrix unit transposes a tile as it unpacks it. */
function factorsOf({ q, k, v, precision }: Problem): Factor[] {
  const keys =
    precision === "highest" ? factorOf(changeAccess(k, transposed), DOWN, false) : factorOf(k, ACROSS, false);
  return [factorOf(q, ACROSS, false), keys, factorOf(v, DOWN, false)];
}

/** A bit for each circular buffer whose tiles reach the vector unit as bf16. */
function widenedBuffers({ q, k, v, mask, precision }: Problem): number {
  const operands = precision === "highest" ? { mask, left: q, right: k, values: v } : { mask };
  return Object.entries(operands).reduce(
    (bits, [name, access]) =>
      access && travelsAsBf16(access) ? bits | (1 << BUFFER[name as keyof typeof operands]) : bits,
    0,
  );
}

function circularBuffersOf({ q, k, v, mask, precision }: Problem, { splitsKeys }: Jobs): CircularBuffer[] {
  const isExact = precision === "highest";
  const { stateTiles, keyTiles } = UNITS[precision];
  const panels = (index: number, access: Access): CircularBuffer =>
    isExact
      ? exactBufferFor(access, index, 2 * SLOT_TILES)
      : { index, format: storageOf(access.buffer).format, tiles: 2 * SLOT_TILES };
  return [
    panels(BUFFER.left, q),
    panels(BUFFER.right, k),
    panels(BUFFER.values, v),
    { index: BUFFER.weights, format: "f32", tiles: keyTiles, unpackToDst: isExact },
    mask ? exactBufferFor(mask, BUFFER.mask, 2) : exactBuffer(BUFFER.mask, 2),
    exactBuffer(BUFFER.steps, 2),
    exactBuffer(BUFFER.bounds, 2 * MOST_QUERY_TILES),
    exactBuffer(BUFFER.current, stateTiles),
    // With one tile of queries, and a crew of two at least, half of a slot is enough.
    exactBuffer(BUFFER.kept, splitsKeys ? SLOT_TILES / 2 : SLOT_TILES),
    exactBuffer(BUFFER.state, splitsKeys ? stateTiles : stateTiles * MOST_QUERY_TILES),
    ...(splitsKeys
      ? [exactBuffer(BUFFER.shared, SLOT_TILES / 2), exactBuffer(BUFFER.gathered, SLOT_TILES)]
      : []),
  ];
}
