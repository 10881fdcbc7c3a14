// Chooses how to cut a matmul up over the grid.
import type { TimeModel } from "../../backend.js";
import type { Grid } from "../driver/driver.js";

/** Sizes are in tiles. */
export interface Problem {
  readonly batches: number;
  readonly rows: number;
  readonly columns: number;
  readonly depth: number;
  /** The most that L1 holds of a panel of each operand, and of a block of sums. */
  readonly leftSlot: number;
  readonly rightSlot: number;
  readonly keptSlot: number;
  /** Set if each column of the right operand lies in one bank of DRAM, with the most cores that may read a bank. */
  readonly banks?: { readonly count: number; readonly readers: number };
}

/**
 * The grid is divided into teams. A team works on one patch of the output at a time, a block to a core, and reads
 * each tile that the patch needs once.
 */
export interface Blocking {
  /** Down and across the grid. */
  readonly teams: Grid;
  readonly team: Grid;
  readonly block: Grid;
  /** Down and across one matrix of the output. */
  readonly patches: Grid;
  readonly panelDepth: number;
  /** Between a block's columns: 1, or the number of banks. Then the one team is a row of the cores near them. */
  readonly columnStep: number;
}

/** Gives a blocking's modelled time, and much sooner a time that it cannot beat. */
export interface Judge {
  timeOf(blocking: Blocking): TimeModel;
  leastSecondsOf(blocking: Blocking): number;
}

/** A panel this deep hides the packer's work at any fidelity. A deeper one has fewer turns, but a later start. */
const AMPLE_DEPTH = 16;
/**
 * What a second of a resource counts for even where it is not the limit, so that of equally fast choices the thriftiest
 * wins. All cores queue for DRAM, so its time hides least well.
 */
const THRIFT = { any: 0.05, dram: 0.75 };
/** Half of DST holds four sums. */
const SUB_BLOCKS: readonly Grid[] = [
  { rows: 2, columns: 2 },
  { rows: 1, columns: 4 },
  { rows: 4, columns: 1 },
];

export function chooseBlocking(problem: Problem, grid: Grid, judge: Judge): Blocking {
  const hopefuls = blockingsOf(problem, grid)
    .map((blocking) => ({ blocking, least: judge.leastSecondsOf(blocking) }))
    .sort((a, b) => a.least - b.least);
  let best = { cost: Number.POSITIVE_INFINITY, blocking: hopefuls[0].blocking };
  for (const { blocking, least } of hopefuls) {
    if (least >= best.cost) break;
    const cost = costOf(problem, blocking, judge.timeOf(blocking));
    if (cost < best.cost) best = { cost, blocking };
  }
  return best.blocking;
}

/** The blocks that the first core takes, one after another. */
export function turnsIn({ batches }: Problem, { teams, patches }: Blocking): number {
  return Math.ceil((batches * patches.rows * patches.columns) / (teams.rows * teams.columns));
}

/** For one step along the depth: each row of a sub-block is unpacked once, and so is each column. */
export function bytesUnpacked(block: Grid, subBlock: Grid, tileBytes: Grid): number {
  return (
    block.rows * Math.ceil(block.columns / subBlock.columns) * tileBytes.rows +
    block.columns * Math.ceil(block.rows / subBlock.rows) * tileBytes.columns
  );
}

/** `tileBytes` has those of the left operand as its rows, and those of the right as its columns. */
export function subBlockOf(block: Grid, tileBytes: Grid): Grid {
  const bytes = SUB_BLOCKS.map((subBlock) => bytesUnpacked(block, subBlock, tileBytes));
  return SUB_BLOCKS[bytes.indexOf(Math.min(...bytes))];
}

function blockingsOf(problem: Problem, grid: Grid): Blocking[] {
  const { rows, columns, leftSlot, rightSlot, banks } = problem;
  const overGrid = crossed(
    problem,
    cutsOf(rows, grid.rows, leftSlot),
    cutsOf(columns, grid.columns, rightSlot),
    1,
  );
  if (!banks) return overGrid;
  // A lone reader would leave its bank idle at every barrier.
  const ofBanks = cutsOf(Math.ceil(columns / banks.count), banks.readers, rightSlot)
    .filter(({ cores }) => cores > 1)
    .map((cut) => ({ ...cut, teams: 1, cores: cut.cores * banks.count }));
  return [...overGrid, ...crossed(problem, cutsOf(rows, 1, leftSlot), ofBanks, banks.count)];
}

function crossed(problem: Problem, downs: Cut[], acrosses: Cut[], columnStep: number): Blocking[] {
  const blockings: Blocking[] = [];
  for (const down of downs) {
    for (const across of acrosses) {
      if (down.block * across.block > problem.keptSlot) continue;
      const both = (field: keyof Cut): Grid => ({ rows: down[field], columns: across[field] });
      const [teams, team, block, patches] = [both("teams"), both("cores"), both("block"), both("patches")];
      for (const panelDepth of depthsOf(problem, block))
        blockings.push({ teams, team, block, patches, panelDepth, columnStep });
    }
  }
  return blockings;
}

interface Cut {
  readonly teams: number;
  readonly cores: number;
  readonly block: number;
  readonly patches: number;
}

/** The ways to cut one axis, each with the smallest block that gives its number of patches. */
function cutsOf(tiles: number, mostCores: number, largestBlock: number): Cut[] {
  const cuts: Cut[] = [];
  for (let cores = 1; cores <= Math.min(mostCores, tiles); cores++) {
    for (let block = 1; block <= largestBlock; block++) {
      const patches = Math.ceil(tiles / (cores * block));
      if (block === Math.ceil(tiles / (cores * patches)))
        cuts.push({ teams: Math.floor(mostCores / cores), cores, block, patches });
    }
  }
  return cuts;
}

/** Each makes its panels as even as they can be. */
function depthsOf({ depth, leftSlot, rightSlot }: Problem, block: Grid): number[] {
  const evened = (most: number): number => Math.ceil(depth / Math.ceil(depth / most));
  const deepest = evened(Math.floor(Math.min(leftSlot / block.rows, rightSlot / block.columns)));
  return deepest > AMPLE_DEPTH ? [deepest, evened(AMPLE_DEPTH)] : [deepest];
}

/** Reading and computing overlap, but for one panel at the start and the end. The model leaves that out. */
function costOf(problem: Problem, blocking: Blocking, { leastSeconds, seconds }: TimeModel): number {
  const panels = turnsIn(problem, blocking) * Math.ceil(problem.depth / blocking.panelDepth);
  const reading = Math.max(seconds.DRAM, seconds.NoC, seconds.reader);
  const computing = Math.max(seconds.unpackers, seconds["matrix unit"] + seconds["vector unit"]);
  const busy = Object.values(seconds).reduce((sum, time) => sum + time);
  return (
    leastSeconds + Math.min(reading, computing) / panels + THRIFT.any * busy + THRIFT.dram * seconds.DRAM
  );
}
