// A product of matrices in blocks over the grid, which matmul and convolution share.

import { LRUCache } from "lru-cache";
import type { Access, Kernel } from "../../../compiler/kernel.js";
import { sizeOf } from "../../../ir/shape.js";
import { writeCompute } from "../codegen/compute.js";
import { type ChipInfo, type CircularBuffer, type Memory, TILE_BYTES } from "../driver/driver.js";
import { outputTilesOf, tileBytesOf, trafficOfBlocks, workOfBlocks } from "../roofline/blocks.js";
import { clearingInstructions, factorInstructions } from "../roofline/instructions.js";
import { leastSecondsFor, modelLaunch } from "../roofline/time.js";
import { bytesMoved, tilesOf } from "../roofline/traffic.js";
import { mathThreadInstructions, NO_VECTOR_WORK } from "../roofline/vector.js";
import { workOf } from "../roofline/work.js";
import { storageOf, tilesIn } from "../storage.js";
import { ArgumentList } from "./arguments.js";
import { bankTeaming, mostReaders } from "./banks.js";
import { type Blocking, chooseBlocking, type Judge, type Problem, subBlockOf } from "./blocking.js";
import { firstBankOf } from "./paging.js";
import { BUFFER, type Context, type Design, exactBuffer, spareTiles, writerStream } from "./program.js";
import { factorOf } from "./streams.js";
import { gridTeaming } from "./teams.js";
import type { Unit } from "./units.js";
import { ACROSS, axesOf, DOWN, lengthOf, loopsOver, spreadWalk } from "./walk.js";

/** A larger block of sums would leave its panels too shallow. */
const MOST_KEPT_TILES = 64;

const BY_BANK_NOTE = "each bank's part of the right operand is read by the cores nearest to that bank";

/** Choosing takes milliseconds, and a network's layers repeat their shapes. */
const chosen = new LRUCache<string, Blocking>({ max: 256 });

/** Where an operand's tiles come from. */
export interface Source {
  /** Of its tiles in L1. */
  readonly format: CircularBuffer["format"];
  readonly memory: Memory;
  /** What reading one of them takes from there, on average. */
  readonly bytesForTile: number;
  /** And of the reader's instructions, with those that the last tile along the depth takes besides. */
  readonly instructionsForTile: number;
  readonly instructionsForEdge?: number;
  readonly isTransposed?: boolean;
  /** Set if all its tiles along the depth lie in one bank of DRAM, and their neighbours in the next. */
  readonly firstBank?: number;
  addArguments(list: ArgumentList): ArgumentList;
}

export interface Product {
  readonly unit: Unit;
  readonly left: Source;
  readonly right: Source;
  /** In elements. */
  readonly depth: number;
  /** A file that calls `read_panels`. */
  readonly reader: string;
  /** Any that it needs of its own. */
  readonly circularBuffers?: readonly CircularBuffer[];
}

/** A stored matrix, and the axis of it that is summed over. */
export function storedSource(
  access: Access,
  summed: number,
  unit: Unit,
  { chip, dramBanks }: ChipInfo,
): Source {
  const { format, pageFormat, memory } = storageOf(access.buffer);
  const factor = factorOf(access, summed, unit.fidelity !== undefined);
  const instructionsForEdge = clearingInstructions(factor);
  const paging = memory === "dram" && instructionsForEdge === 0 ? factor.paging : undefined;
  return {
    format: factor.paging ? pageFormat : format,
    memory,
    firstBank: paging && firstBankOf(paging, summed === DOWN ? ACROSS : DOWN, dramBanks),
    bytesForTile: bytesMoved(factor) / tilesOf(access),
    instructionsForTile: factorInstructions(factor, chip),
    instructionsForEdge,
    isTransposed: summed === ACROSS,
    addArguments: (list) => list.factor(factor),
  };
}

export function designBlocks(kernel: Kernel, product: Product, context: Context): Design {
  const { info } = context;
  const { unit, left, right, circularBuffers = [] } = product;
  const problem = problemOf(kernel, product, spareTiles(kernel, info, circularBuffers), info);
  const blocking = blockingFor(kernel, product, problem, context);
  const { block, panelDepth, columnStep } = blocking;
  const { walk, channelsOf } =
    columnStep > 1
      ? bankTeaming(kernel.shape, blocking, right.firstBank as number, info)
      : gridTeaming(kernel.shape, blocking, info);
  const subBlock = subBlockOf(block, tileBytesOf(product));
  const blockArguments = (): ArgumentList =>
    new ArgumentList(walk)
      .add(block.rows, block.columns, columnStep, problem.depth, panelDepth)
      .add(problem.leftSlot, problem.rightSlot, problem.keptSlot)
      .add(subBlock.rows, subBlock.columns, right.isTransposed ?? false);
  const sources = blockArguments();
  for (const source of [left, right]) source.addArguments(sources);
  return {
    reader: {
      file: product.reader,
      arguments: sources.forDataflow(channelsOf),
    },
    compute: {
      template: unit.template,
      arguments: blockArguments().add(...unit.arguments),
      fidelity: unit.fidelity,
    },
    outputWalk: walk,
    circularBuffers: [
      panelBuffer(BUFFER.left, left, problem.leftSlot, unit),
      panelBuffer(BUFFER.right, right, problem.rightSlot, unit),
      ...circularBuffers,
      exactBuffer(BUFFER.kept, problem.keptSlot),
    ],
    semaphores: 4,
    notes: columnStep > 1 ? [...unit.notes, BY_BANK_NOTE] : unit.notes,
    work: () => workOfBlocks(product, problem, blocking),
  };
}

/** It holds two panels. The vector unit takes every bit, and so bf16 as integers. */
function panelBuffer(index: number, { format }: Source, slot: number, { fidelity }: Unit): CircularBuffer {
  const tiles = 2 * slot;
  if (fidelity) return { index, format, tiles };
  return format === "bf16" ? { index, format: "u16", tiles } : exactBuffer(index, tiles);
}

/** `spare` tiles of f32 go to a block of sums, and to two panels of each operand. */
function problemOf(
  { shape }: Kernel,
  { left, right, depth }: Product,
  spare: number,
  info: ChipInfo,
): Problem {
  const keptSlot = Math.min(MOST_KEPT_TILES, Math.floor(spare / 3));
  const slotFor = ({ format }: Source): number =>
    Math.floor(((spare - keptSlot) * TILE_BYTES.f32) / 4 / TILE_BYTES[format]);
  return {
    batches: sizeOf(shape.slice(0, DOWN)),
    rows: tilesIn(lengthOf(shape, DOWN)),
    columns: tilesIn(lengthOf(shape, ACROSS)),
    depth: tilesIn(depth),
    leftSlot: slotFor(left),
    rightSlot: slotFor(right),
    keptSlot,
    banks: right.firstBank === undefined ? undefined : { count: info.dramBanks, readers: mostReaders(info) },
  };
}

function blockingFor(kernel: Kernel, product: Product, problem: Problem, context: Context): Blocking {
  const key = JSON.stringify([problem, product, kernel.body, kernel.output, context], (name, value) =>
    name === "slot" || name === "scalars" ? undefined : value,
  );
  const blocking =
    chosen.get(key) ?? chooseBlocking(problem, context.info.grid, judgeOf(kernel, product, problem, context));
  chosen.set(key, blocking);
  return blocking;
}

/** The order of the output's tiles hardly changes the writer's work, so one walk stands for all. */
function judgeOf(kernel: Kernel, product: Product, problem: Problem, { info, math }: Context): Judge {
  const { template, clocksForProduct, fidelity = "HiFi4" } = product.unit;
  const { chip, grid } = info;
  const code = writeCompute(kernel, template, math);
  const written = writerStream(
    kernel,
    spreadWalk(grid, kernel.shape, loopsOver(kernel.shape, axesOf(kernel.shape))),
  );
  const clocksForTile =
    problem.depth * clocksForProduct + mathThreadInstructions(code.work.Body ?? NO_VECTOR_WORK);
  return {
    timeOf: (blocking) =>
      modelLaunch(
        workOf({ written, anchor: workOfBlocks(product, problem, blocking), code, fidelity }, chip),
        chip,
      ),
    leastSecondsOf: (blocking) =>
      leastSecondsFor(
        outputTilesOf(problem, blocking) * clocksForTile,
        trafficOfBlocks(product, problem, blocking).dramBytes,
        chip,
      ),
  };
}
