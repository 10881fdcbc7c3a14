// The work of attention, found by going through each core's jobs with the keys that their queries really see.

import type { Access } from "../../../compiler/kernel.js";
import { TILE_SIDE } from "../../../ir/shape.js";
import { loadingOf } from "../codegen/compute.js";
import { type Chip, TILE_BYTES } from "../driver/driver.js";
import type { Jobs, Problem } from "../lower/attention-jobs.js";
import type { Factor, Route } from "../lower/streams.js";
import { ACROSS, DOWN, lengthOf, type Walk } from "../lower/walk.js";
import { storageOf, tilesIn } from "../storage.js";
import { gatheringClocks, meetingInstructions, sendingInstructions } from "./crews.js";
import { clearingInstructions, factorInstructions } from "./instructions.js";
import { countOf, hullOf, partOf, type Range, type Seen, seenAt, stepCounts, within } from "./key-ranges.js";
import { bytesMoved, bytesOf, type Traffic, tilesOf, totalTraffic, trafficOf } from "./traffic.js";
import {
  NO_VECTOR_WORK,
  PREPARING,
  repeated,
  together,
  type VectorWork,
  vectorsIn,
  vectorWork,
} from "./vector.js";
import type { AnchorWork } from "./work.js";

export interface Plan {
  readonly problem: Problem;
  readonly jobs: Jobs;
  readonly walk: Walk;
  /** Queries, keys and values. */
  readonly factors: readonly Factor[];
  readonly scalesFirst: boolean;
}

/** Of kernels/dataflow/attention_reader.cpp, fitted to ttsim's clock. */
const READER = {
  start: 700,
  queries: 1100,
  row: 134,
  bound: 1350,
  chunk: 300,
  step: 45,
  fetch: 600,
  /** Besides what a tile takes elsewhere, since this reader is compiled for size. */
  tile: 26,
  entries: 900,
  block: 720,
  mask: 200,
};

/** What one core goes through. Each count is of tiles, but for those that say otherwise. */
const NOTHING = {
  queries: 0,
  /** Of queries. */
  rows: 0,
  chunks: 0,
  steps: 0,
  /** Of queries that take only one. */
  loneSteps: 0,
  scores: 0,
  partlySeen: 0,
  fetchedKeys: 0,
  receivedKeys: 0,
};
type Tally = typeof NOTHING;

export function workOfAttention(plan: Plan, chip: Chip): AnchorWork {
  const { problem, jobs, walk } = plan;
  const { q, k, v, precision } = problem;
  const tallies = walk.shares.flatMap(({ count }, core) =>
    count > 0 && core % jobs.crew === 0 ? tallyCrew(plan, core) : [],
  );
  const most = (of: (tally: Tally) => number): number => Math.max(...tallies.map(of));
  const busiest = tallies.reduce((a, b) => (b.scores + b.steps > a.scores + a.steps ? b : a));
  const [depth, width] = [widthOf(q), widthOf(v)];
  const [queryBytes, keyBytes, valueBytes] = [q, k, v].map(
    ({ buffer }) => TILE_BYTES[storageOf(buffer).format],
  );
  const products = precision === "highest" ? 0 : busiest.scores;
  const sharing = (tally: Tally): number => tally.receivedKeys * (depth * keyBytes + width * valueBytes);
  const { dramBytes, l1Bytes } = totalTraffic(tallies.map((tally) => trafficFor(plan, tally)));
  return {
    reader: {
      dramBytes: Math.round(dramBytes),
      l1Bytes: Math.round(l1Bytes),
      instructions: most((tally) => readerInstructions(plan, tally, chip)),
      nocBytes: most((tally) => bytesOf(trafficFor(plan, tally)) + sharing(tally)),
    },
    outputTiles: busiest.queries * width,
    tileProducts: products * (depth + width),
    unpackedBytes: products * (depth * (queryBytes + keyBytes) + width * (TILE_BYTES.f32 + valueBytes)),
    vector: vectorWorkOf(plan, busiest),
    stalledClocks: jobs.splitsKeys ? gatheringClocks(jobs.crew, 1 + width, rowsOf(walk)) : 0,
  };
}

function widthOf({ view }: Access): number {
  return tilesIn(lengthOf(view.shape, ACROSS));
}

function rowsOf({ shape }: Walk): number {
  return Math.min(lengthOf(shape, DOWN), TILE_SIDE);
}

function tallyCrew({ problem, jobs, walk }: Plan, firstCore: number): Tally[] {
  const { crew, splitsKeys, chunkTiles } = jobs;
  const [queryTiles, width] = [jobs.tilesDown * jobs.heads, widthOf(problem.v)];
  const shares = walk.shares.slice(firstCore, firstCore + crew);
  const tallies = shares.map(() => ({ ...NOTHING }));
  for (let turn = 0; turn < shares[0].count; turn += queryTiles * width) {
    const members = shares.map((share) =>
      Array.from(
        { length: queryTiles },
        (_, tile) => seenAt(problem, walk, share, turn + tile * width) ?? [],
      ).flat(),
    );
    const hull = hullOf(members.flat().map(({ byAny }) => byAny));
    for (const [rank, tally] of tallies.entries()) {
      const whole = splitsKeys ? partOf(hull, rank, crew) : hull;
      addSteps(tally, members[rank], whole, chunkTiles);
      for (let first = whole.first; first === whole.first || first < whole.end; first += chunkTiles) {
        const chunk = within({ first, end: first + chunkTiles }, whole);
        const own = countOf(splitsKeys ? chunk : partOf(chunk, rank, crew));
        tally.chunks++;
        tally.fetchedKeys += own;
        tally.receivedKeys += countOf(chunk) - own;
      }
    }
  }
  return tallies;
}

function addSteps(tally: Tally, tiles: readonly Seen[], whole: Range, chunkTiles: number): void {
  const steps = stepCounts(tiles, whole, chunkTiles);
  for (const [index, { rows, byAny, byAll }] of tiles.entries()) {
    const taken = within(byAny, whole);
    tally.queries++;
    tally.rows += rows;
    tally.steps += steps[index];
    tally.loneSteps += Number(steps[index] === 1);
    tally.scores += countOf(taken);
    tally.partlySeen += countOf(taken) - countOf(within(taken, byAll));
  }
}

/** A ragged tile counts as an average one. */
function trafficFor({ problem, factors: [queries, keys, values] }: Plan, tally: Tally): Traffic {
  const { q, v, mask, keyStart, keyEnd, blockTable } = problem;
  const reading = (route: Route, tiles: number): Traffic =>
    trafficOf(route.access, (tiles * bytesMoved(route)) / tilesOf(route.access));
  const optional = (access: Access | undefined, tiles: number): Traffic[] =>
    access ? [reading({ access }, tiles)] : [];
  const entries = tally.fetchedKeys + tally.receivedKeys;
  return totalTraffic([
    reading(queries, tally.queries * widthOf(q)),
    reading(keys, tally.fetchedKeys * widthOf(q)),
    reading(values, tally.fetchedKeys * widthOf(v)),
    ...optional(keyStart, tally.queries),
    ...optional(keyEnd, tally.queries),
    ...optional(mask, tally.scores),
    ...(blockTable ? [trafficOf(blockTable, entries * Int32Array.BYTES_PER_ELEMENT)] : []),
  ]);
}

/** The blocks of a table are taken to lie apart, which is the dearer case. */
function readerInstructions({ problem, jobs, factors }: Plan, tally: Tally, chip: Chip): number {
  const { q, v, mask, keyStart, keyEnd, blockTable } = problem;
  const [forQueries, forKeys, forValues] = factors.map(
    (factor) => factorInstructions(factor, chip) + READER.tile,
  );
  const bounds = [keyStart, keyEnd].filter((bound) => bound).length;
  const sharing = jobs.splitsKeys ? 0 : 2 * (meetingInstructions(jobs.crew) + sendingInstructions(jobs.crew));
  const forChunk = READER.chunk + jobs.tilesDown * jobs.heads * READER.step + sharing;
  return (
    READER.start +
    tally.queries *
      (READER.queries + bounds * READER.bound + widthOf(q) * forQueries + clearingInstructions(factors[0])) +
    tally.rows * READER.row +
    tally.chunks * (forChunk + (blockTable ? READER.entries : READER.fetch)) +
    tally.fetchedKeys * (widthOf(q) * forKeys + widthOf(v) * forValues + (blockTable ? READER.block : 0)) +
    (mask ? tally.scores * (READER.mask + factorInstructions({ access: mask }, chip)) : 0)
  );
}

/** Of kernels/compute/, as the emulator counts it. */
interface Costs {
  readonly score: VectorWork;
  /** For every step, for each but a tile's first, and for its last. */
  readonly step: VectorWork;
  readonly laterStep: VectorWork;
  readonly finish: VectorWork;
}

function matrixCosts({ problem, jobs, walk }: Plan): Costs {
  const [fourRows, width] = [Math.ceil(rowsOf(walk) / 4), widthOf(problem.v)];
  const sweep = (instructions: number, loads = 0, inits = loads): VectorWork =>
    vectorWork(fourRows * instructions, 1, loads, inits);
  const [scaling, inverting] = [sweep(13), sweep(36)];
  const merging = together(
    PREPARING,
    vectorWork(0, 0, 2, 0),
    repeated(jobs.crew - 1, sweep(80, 2, 0)),
    inverting,
    scaling,
  );
  return {
    score: vectorWork(fourRows * (problem.precision === "high" ? 92 : 60), 0),
    step: together(sweep(33), repeated(1 + width, PREPARING)),
    laterStep: together(vectorWork(fourRows * 35, 0, 1), repeated(width, sweep(13, 2))),
    finish: jobs.splitsKeys ? repeated(width, merging) : together(inverting, repeated(width, scaling)),
  };
}

function exactCosts({ problem: { q, k, v }, walk }: Plan): Costs {
  const product = (forFourRows: number): VectorWork =>
    vectorWork(32 * (8 + Math.ceil(rowsOf(walk) / 4) * forFourRows), 40);
  const [scaling, state] = [vectorWork(128, 1), vectorWork(0, 0, 3, 1)];
  return {
    score: together(
      repeated(widthOf(q), together(product(29), loadingOf(q), loadingOf(k))),
      repeated(widthOf(v), together(product(33), vectorWork(0, 0, 1), loadingOf(v))),
    ),
    step: vectorWork(3200, 5),
    laterStep: together(state, repeated(widthOf(v), together(vectorWork(0, 0, 1), state, scaling))),
    finish: together(vectorWork(2000, 4), repeated(widthOf(v), together(vectorWork(32, 1), state, scaling))),
  };
}

function vectorWorkOf(plan: Plan, { queries, steps, loneSteps, scores, partlySeen }: Tally): VectorWork {
  const { problem, walk, scalesFirst } = plan;
  const { score, step, laterStep, finish } =
    problem.precision === "highest" ? exactCosts(plan) : matrixCosts(plan);
  const vectors = vectorsIn(rowsOf(walk));
  const scaling = scalesFirst ? vectorWork(5 * vectors, 1) : NO_VECTOR_WORK;
  const masking = problem.mask
    ? together(loadingOf(problem.mask), vectorWork(15 * vectors, 1))
    : NO_VECTOR_WORK;
  return together(
    repeated(scores, together(score, scaling, masking)),
    repeated(partlySeen, vectorWork(Math.ceil(rowsOf(walk) / 4) * 46, 1, 1)),
    repeated(steps, step),
    repeated(steps - queries, laterStep),
    repeated(queries, finish),
    // Their state is loaded only to finish.
    vectorWork(
      0,
      0,
      problem.precision === "highest" || plan.jobs.splitsKeys ? 0 : loneSteps * widthOf(problem.v),
    ),
  );
}
