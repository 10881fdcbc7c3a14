// Chooses how to cut a matmul up over the grid.
import type { Grid } from "../../../drivers/driver.js";

/** Sizes are in tiles. */
export interface Problem {
  readonly batches: number;
  readonly rows: number;
  readonly columns: number;
  readonly depth: number;
  /** What reading one tile of each operand moves. */
  readonly leftTileBytes: number;
  readonly rightTileBytes: number;
  /** The most that L1 holds of a panel of each operand, and of a block of sums. */
  readonly leftSlot: number;
  readonly rightSlot: number;
  readonly keptTiles: number;
}

/**
 * The grid is divided into teams. A team works on one patch of the output at a time, a block to a core, and reads
 * each tile that the patch needs once.
 */
export interface Blocking {
  readonly team: Grid;
  readonly block: Grid;
  /** Down and across one matrix of the output. */
  readonly patches: Grid;
  readonly panelDepth: number;
}

// A rough model of Wormhole, in clocks. It only has to rank the choices.
const PRODUCT_CLOCKS = 64;
const PANEL_CLOCKS = 500;
const NOC_BYTES_PER_CLOCK = 32;
const DRAM_BYTES_PER_CLOCK = 288;

export function teamsIn(grid: Grid, team: Grid): Grid {
  return { rows: Math.floor(grid.rows / team.rows), columns: Math.floor(grid.columns / team.columns) };
}

export function chooseBlocking(problem: Problem, grid: Grid): Blocking {
  let best = { clocks: Number.POSITIVE_INFINITY, blocking: undefined as Blocking | undefined };
  for (const down of cutsOf(problem.rows, grid.rows, problem.leftSlot)) {
    for (const across of cutsOf(problem.columns, grid.columns, problem.rightSlot)) {
      if (down.block * across.block > problem.keptTiles) continue;
      const deepest = Math.min(
        problem.leftSlot / down.block,
        problem.rightSlot / across.block,
        problem.depth,
      );
      const blocking = {
        team: { rows: down.cores, columns: across.cores },
        block: { rows: down.block, columns: across.block },
        patches: { rows: down.patches, columns: across.patches },
        panelDepth: Math.floor(deepest),
      };
      const clocks = clocksFor(problem, grid, blocking);
      if (clocks < best.clocks) best = { clocks, blocking };
    }
  }
  return best.blocking as Blocking;
}

/** The ways to cut one axis, each with the smallest block that gives its number of patches. */
function cutsOf(tiles: number, mostCores: number, largestBlock: number): Cut[] {
  const cuts: Cut[] = [];
  for (let cores = 1; cores <= Math.min(mostCores, tiles); cores++) {
    for (let block = 1; block <= largestBlock; block++) {
      const patches = Math.ceil(tiles / (cores * block));
      if (block === Math.ceil(tiles / (cores * patches))) cuts.push({ cores, block, patches });
    }
  }
  return cuts;
}

interface Cut {
  readonly cores: number;
  readonly block: number;
  readonly patches: number;
}

/** The sum and not the largest of the three times, so that of equally fast choices the thriftiest wins. */
function clocksFor(problem: Problem, grid: Grid, { team, block, patches, panelDepth }: Blocking): number {
  const { batches, rows, columns, depth, leftTileBytes, rightTileBytes } = problem;
  const teams = teamsIn(grid, team);
  const turns = Math.ceil((batches * patches.rows * patches.columns) / (teams.rows * teams.columns));
  const multiplying = block.rows * block.columns * PRODUCT_CLOCKS + PANEL_CLOCKS / panelDepth;
  const receiving = (block.rows * leftTileBytes + block.columns * rightTileBytes) / NOC_BYTES_PER_CLOCK;
  const read = batches * (rows * leftTileBytes * patches.columns + columns * rightTileBytes * patches.rows);
  return depth * (turns * (multiplying + receiving) + read / DRAM_BYTES_PER_CLOCK);
}
