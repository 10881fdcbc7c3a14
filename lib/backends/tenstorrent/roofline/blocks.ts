// The work of a blocked product. The first core has the first block of its patches, which is the fullest.

import { type Grid, TILE_BYTES } from "../driver/driver.js";
import { type Blocking, bytesUnpacked, type Problem, subBlockOf, turnsIn } from "../lower/blocking.js";
import type { Product, Source } from "../lower/blocks.js";
import { stalledClocks } from "./time.js";
import { type Traffic, totalTraffic, trafficIn } from "./traffic.js";
import { PREPARING, repeated, together, vectorWork } from "./vector.js";
import type { AnchorWork, ByBank, ReaderWork } from "./work.js";

/** Of kernels/dataflow/panels.h, fitted to ttsim's clock. A side is a row or column of a panel. */
const READER = {
  start: 300,
  block: 150,
  panel: 300,
  operand: 100,
  side: 30,
  fromBank: 45,
  multicast: 200,
  packet: 15,
};
const PACKET_BYTES = 8192;

/** So many of the first core's blocks have this size. */
interface Blocks extends Grid {
  readonly count: number;
}

export function workOfBlocks(product: Product, problem: Problem, blocking: Blocking): AnchorWork {
  const { unit } = product;
  const { depth } = problem;
  const panels = Math.ceil(depth / blocking.panelDepth);
  const blocks = blocksOf(problem, blocking);
  const outputTiles = totalOver(blocks, ({ rows, columns }) => rows * columns);
  const reader = readerWorkOf(product, problem, blocking, blocks);
  const forBody = vectorWork(0, 0, outputTiles, turnsIn(problem, blocking));
  if (unit.workForProduct) {
    const reloading = vectorWork(0, 0, outputTiles * (panels - 1));
    const vector = together(forBody, reloading, repeated(outputTiles * depth, unit.workForProduct));
    return { reader, outputTiles, vector };
  }
  const tileBytes = tileBytesOf(product);
  const subBlock = subBlockOf(blocking.block, tileBytes);
  const sizesAlong = (block: Grid, side: keyof Grid): number =>
    block[side] > subBlock[side] && block[side] % subBlock[side] !== 0 ? 2 : 1;
  const inits =
    panels * totalOver(blocks, (block) => sizesAlong(block, "rows") * sizesAlong(block, "columns"));
  return {
    reader,
    outputTiles,
    vector: together(forBody, repeated(inits, PREPARING)),
    tileProducts: outputTiles * depth,
    stalledClocks: unit.fidelity && outputTiles * stalledClocks(depth, blocking.panelDepth, unit.fidelity),
    unpackedBytes: depth * totalOver(blocks, (block) => bytesUnpacked(block, subBlock, tileBytes)),
  };
}

export function tileBytesOf({ left, right }: Product): Grid {
  return { rows: TILE_BYTES[left.format], columns: TILE_BYTES[right.format] };
}

/** The tiles of the output that the first core sums. */
export function outputTilesOf(problem: Problem, blocking: Blocking): number {
  return totalOver(blocksOf(problem, blocking), ({ rows, columns }) => rows * columns);
}

/** By all cores. An operand is read once for each patch along the other. */
export function trafficOfBlocks({ left, right }: Product, problem: Problem, { patches }: Blocking): Traffic {
  const { batches, rows, columns, depth } = problem;
  const reading = ({ memory, bytesForTile }: Source, sides: number): Traffic =>
    trafficIn(memory, Math.round(batches * depth * sides * bytesForTile));
  return totalTraffic([reading(left, rows * patches.columns), reading(right, columns * patches.rows)]);
}

function byBankOf({ right }: Product, problem: Problem, { patches, columnStep: banks }: Blocking): ByBank {
  const inColumn = problem.batches * patches.rows * problem.depth * right.bytesForTile;
  return {
    bytes: problem.columns * inColumn,
    evenedBytes: Math.ceil(problem.columns / banks) * banks * inColumn,
  };
}

function totalOver(blocks: readonly Blocks[], each: (block: Grid) => number): number {
  return blocks.reduce((sum, block) => sum + block.count * each(block), 0);
}

/** Only the last patch along each side may be short. */
function blocksOf(problem: Problem, blocking: Blocking): Blocks[] {
  const { team, block, patches } = blocking;
  const last = (side: keyof Grid, step: number): number =>
    Math.min(block[side], Math.ceil((problem[side] - (patches[side] - 1) * team[side] * block[side]) / step));
  const [rows, columns] = [last("rows", 1), last("columns", blocking.columnStep)];
  const [turns, inMatrix] = [turnsIn(problem, blocking), patches.rows * patches.columns];
  const inCorner = Math.floor(turns / inMatrix);
  const onRight = Math.floor(turns / patches.columns) - inCorner;
  const atBottom =
    inCorner * (patches.columns - 1) + Math.max(0, (turns % inMatrix) - (inMatrix - patches.columns));
  return [
    { rows: block.rows, columns: block.columns, count: turns - inCorner - onRight - atBottom },
    { rows: block.rows, columns, count: onRight },
    { rows, columns: block.columns, count: atBottom },
    { rows, columns, count: inCorner },
  ];
}

function readerWorkOf(product: Product, problem: Problem, blocking: Blocking, blocks: Blocks[]): ReaderWork {
  const { team, panelDepth } = blocking;
  const panels = Math.ceil(problem.depth / panelDepth);
  const turns = turnsIn(problem, blocking);
  const isByBank = blocking.columnStep > 1;
  const supplying = (source: Source, side: keyof Grid, isShared: boolean) => {
    const sides = totalOver(blocks, (block) => block[side]);
    const tiles = sides * problem.depth;
    const multicastBytes = isShared ? tiles * TILE_BYTES[source.format] : 0;
    const reading =
      isByBank && side === "columns"
        ? turns * problem.depth * READER.fromBank +
          ((tiles * source.bytesForTile) / PACKET_BYTES) * READER.packet
        : tiles * source.instructionsForTile +
          sides * (source.instructionsForEdge ?? 0) +
          panels * totalOver(blocks, (block) => Math.min(block[side], panelDepth)) * READER.side;
    const instructions =
      reading +
      turns * panels * (READER.operand + (isShared ? READER.multicast : 0)) +
      (multicastBytes / PACKET_BYTES) * READER.packet;
    // A multicast waits for its panel to arrive, so their times add up.
    return { instructions, multicastBytes, nocBytes: tiles * source.bytesForTile + multicastBytes };
  };
  const left = supplying(product.left, "rows", team.columns > 1);
  const right = supplying(product.right, "columns", team.rows > 1);
  const areApart = isByBank || (team.rows > 1 && team.columns > 1);
  const ofBusiest = (field: keyof typeof left): number =>
    areApart ? Math.max(left[field], right[field]) : left[field] + right[field];
  return {
    ...trafficOfBlocks(product, problem, blocking),
    byBank: isByBank ? byBankOf(product, problem, blocking) : undefined,
    instructions: READER.start + turns * (READER.block + panels * READER.panel) + ofBusiest("instructions"),
    nocBytes: ofBusiest("nocBytes"),
    multicastBytes: ofBusiest("multicastBytes"),
  };
}
