// How attention is cut into jobs. A job is some tiles of queries that go through the same keys together.

import { type Access, changeAccess } from "../../../compiler/kernel.js";
import type { Attention, AttentionOperands } from "../../../ir/ops/attention.js";
import { BLOCK_KEYS } from "../../../ir/ops/attention.js";
import { type Shape, sizeOf, TILE_SIDE } from "../../../ir/shape.js";
import { permuteView, sliceView, type View } from "../../../ir/view.js";
import type { Grid } from "../driver/driver.js";
import { tilesIn } from "../storage.js";
import { coresIn, crewWalk } from "./crews.js";
import { ACROSS, axesOf, DOWN, type Loop, lengthOf, loopsOver, type Walk } from "./walk.js";

/** The room in L1 for a job's queries, and for a chunk's keys or values. It bounds the size of a head. */
export const SLOT_TILES = 32;
/** As in kernels/common/steps.h. */
export const MOST_QUERY_TILES = 8;
/** `kKeyTiles` of kernels/compute/matrix_attention.h. */
export const MOST_KEY_TILES = 6;
/** The axis of the heads that share keys. */
const GROUP = -3;
/** A larger crew would wait, at each chunk, for the few members whose queries see it. */
const LARGEST_SHARING_CREW = 4;
/** Rough clocks of Wormhole, which only have to rank the choices. Those of DRAM are for a tile, with all cores reading. */
const CLOCKS = { scoreTile: 1000, dramTile: 11, decodedTile: 440, mergedMember: 600 };

export type Problem = Attention & AttentionOperands<Access> & { readonly output: Access };

export interface Jobs {
  readonly crew: number;
  /** The crew has one tile of queries, and each member takes a part of the keys. Otherwise each has its own queries. */
  readonly splitsKeys: boolean;
  /** Of one member in one job: tiles down, for each of so many heads. */
  readonly tilesDown: number;
  readonly heads: number;
  readonly chunkTiles: number;
}

export function keyCountOf({ k, blockTable }: Problem): number {
  return blockTable ? BLOCK_KEYS * lengthOf(blockTable.view.shape, ACROSS) : lengthOf(k.view.shape, DOWN);
}

function groupOf({ k, v, blockTable, output }: Problem): number {
  const isShared = [k, v, blockTable ?? k].every(({ view }) => view.strides.at(GROUP) === 0);
  return isShared ? lengthOf(output.view.shape, GROUP) : 1;
}

/** With one query for each head, as in decoding, the heads of a group become the rows of one tile. */
export function withHeadsAsRows(problem: Problem): Problem {
  const { shape } = problem.output.view;
  if (lengthOf(shape, DOWN) > 1 || groupOf(problem) === 1) return problem;
  const order = [...shape.keys()].with(GROUP, shape.length + DOWN).with(DOWN, shape.length + GROUP);
  const changed = (
    names: readonly (keyof AttentionOperands<Access> | "output")[],
    change: (view: View) => View,
  ) => Object.fromEntries(names.map((name) => [name, problem[name] && changeAccess(problem[name], change)]));
  return {
    ...problem,
    ...changed(["q", "mask", "keyStart", "keyEnd", "output"], (view) => permuteView(view, order)),
    ...changed(["k", "v", "blockTable"], (view) => sliceView(view, shape.length + GROUP, 0, 1)),
  };
}

export function chooseJobs(problem: Problem, grid: Grid): Jobs {
  const { shape } = problem.output.view;
  const [depth, width] = [problem.q.view.shape, shape].map((each) => tilesIn(lengthOf(each, ACROSS)));
  const inSlot = Math.floor(SLOT_TILES / Math.max(depth, width));
  const isExact = problem.precision === "highest";
  const chunkTiles = Math.min(isExact ? 1 : MOST_KEY_TILES, inSlot);
  const [group, down, allHeads] = [
    groupOf(problem),
    tilesIn(lengthOf(shape, DOWN)),
    sizeOf(shape.slice(0, DOWN)),
  ];

  if (!isExact && group === 1 && down === 1) {
    const quickest = Math.sqrt((tilesIn(keyCountOf(problem)) * CLOCKS.decodedTile) / CLOCKS.mergedMember);
    const crew = Math.floor(Math.min(quickest, coresIn(grid) / allHeads, SLOT_TILES / (1 + width)));
    if (crew > 1) return { crew, splitsKeys: true, tilesDown: 1, heads: 1, chunkTiles };
  }

  let best = { clocks: Number.POSITIVE_INFINITY, crew: 1, tilesDown: 1, heads: 1 };
  const most = Math.min(MOST_QUERY_TILES, inSlot);
  for (let crew = 1; crew <= Math.min(LARGEST_SHARING_CREW, down); crew++) {
    for (let heads = 1; heads <= most; heads++) {
      for (let tilesDown = 1; group % heads === 0 && tilesDown * heads <= most; tilesDown++) {
        const jobs = (allHeads / heads) * Math.ceil(down / (crew * tilesDown));
        const turns = Math.ceil(jobs / Math.floor(coresIn(grid) / crew));
        const clocks =
          turns * tilesDown * heads * CLOCKS.scoreTile + jobs * (depth + width) * CLOCKS.dramTile;
        if (clocks < best.clocks) best = { clocks, crew, tilesDown, heads };
      }
    }
  }
  return { crew: best.crew, splitsKeys: false, tilesDown: best.tilesDown, heads: best.heads, chunkTiles };
}

/** Members that share keys take tiles in turn, so that each has some of those that see a chunk. */
export function walkOf(shape: Shape, { crew, splitsKeys, tilesDown, heads }: Jobs, grid: Grid): Walk {
  const step = splitsKeys ? TILE_SIDE : crew * TILE_SIDE;
  const outer: Loop[] = [
    ...loopsOver(shape, axesOf(shape).slice(0, GROUP)),
    { axis: GROUP, count: lengthOf(shape, GROUP) / heads, step: heads },
    { axis: DOWN, count: Math.ceil(lengthOf(shape, DOWN) / (tilesDown * step)), step: tilesDown * step },
  ];
  const inner: Loop[] = [
    { axis: DOWN, count: tilesDown, step },
    { axis: GROUP, count: heads, step: 1 },
    ...loopsOver(shape, [ACROSS]),
  ];
  return crewWalk(grid, shape, [outer, inner], crew, (rank) => (splitsKeys ? {} : { row: rank * TILE_SIDE }));
}
