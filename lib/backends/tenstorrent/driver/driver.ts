// The contract between the Tenstorrent backend and whatever runs its kernels: TT-Metalium or the emulator.
// native/worker/driver.h is the same contract on the far side of the worker process.

import { TILE_SIDE } from "../../../ir/shape.js";
import { STORAGE_FORMATS, type StorageFormat } from "../../../ir/storage-formats.js";

export type Chip = "wormhole" | "blackhole";

/** How a tile's elements are encoded in DRAM and L1. Of the storage formats, it has those that a card has kernels for. */
export type TileFormat = "f32" | "bf16" | "i32" | "u32" | "u16" | "bfp8_b" | "bfp4_b";

export const TILE_BYTES: Readonly<Record<TileFormat, number>> = {
  f32: 4096,
  bf16: 2048,
  i32: 4096,
  u32: 4096,
  u16: 2048,
  bfp8_b: tileBytesOf("bfp8_b"),
  bfp4_b: tileBytesOf("bfp4_b"),
};

function tileBytesOf(format: StorageFormat): number {
  const { blockLength, blockBytes } = STORAGE_FORMATS[format];
  return (TILE_SIDE ** 2 / blockLength) * blockBytes;
}

export interface Grid {
  readonly columns: number;
  readonly rows: number;
}

/** A core's place in the grid. */
export interface CorePlace {
  readonly column: number;
  readonly row: number;
}

export interface ChipInfo {
  readonly chip: Chip;
  readonly grid: Grid;
  /** The NoC x of each column of the grid, and the NoC y of each row. */
  readonly nocColumns: readonly number[];
  readonly nocRows: readonly number[];
  /** The L1 of one core that circular buffers, from the bottom up, and buffers, from the top down, may use. */
  readonly l1Bytes: number;
  /** How many cores a buffer in L1 is interleaved over. It takes the same room in each. */
  readonly l1Banks: number;
  readonly dramBytes: number;
  readonly dramBanks: number;
  /** For each bank of DRAM, the core whose reader is nearest to it. */
  readonly coresNearDram: readonly CorePlace[];
  /** The SDK whose kernel API this driver compiles against, such as "0.81.1". */
  readonly sdkVersion: string;
}

export interface CircularBuffer {
  readonly index: number;
  readonly format: TileFormat;
  readonly tiles: number;
  /** Unpacks all 32 bits straight into DST. Such a buffer cannot feed the matrix unit. */
  readonly unpackToDst?: boolean;
}

export type Fidelity = "LoFi" | "HiFi2" | "HiFi3" | "HiFi4";

export interface ComputeKernel {
  readonly source: string;
  readonly fidelity: Fidelity;
  /** DST holds 32-bit values, and so half as many tiles. */
  readonly dst32: boolean;
  /** Math owns all of DST, not half: twice the tiles, but packing no longer overlaps it. */
  readonly fullSync: boolean;
}

export type Role = "reader" | "compute" | "writer";

/** Kernel sources are whole: they include nothing but the SDK's headers and the C++ library's. */
export interface Program {
  /** The rectangle of cores, from the grid's corner, that runs the program. */
  readonly cores: Grid;
  readonly circularBuffers: readonly CircularBuffer[];
  /** How many semaphores each core has. They are 0 at the start of each launch. */
  readonly semaphores: number;
  /** Runs on NCRISC, over NoC 0. */
  readonly reader: string;
  /** Runs on BRISC, over NoC 1. */
  readonly writer: string;
  readonly compute?: ComputeKernel;
  /** What each kernel's `get_compile_time_arg_val` reads. */
  readonly compileArguments?: Readonly<Partial<Record<Role, readonly number[]>>>;
}

export type BufferId = number;
export type ProgramId = number;
export type PlanId = number;

/** What a buffer's pages are interleaved over: the banks of DRAM, or the L1 of the cores. */
export type Memory = "dram" | "l1";

export interface BufferLayout {
  readonly pageBytes: number;
  readonly pages: number;
  /** DRAM, unless it says otherwise. */
  readonly memory?: Memory;
}

/** One kernel's run-time arguments. A program takes the same number of each kind at every launch. */
export interface KernelArguments {
  /** The addresses of these buffers are the first values that `get_common_arg_val` reads. */
  readonly buffers: readonly BufferId[];
  /** The values that `get_common_arg_val` reads after the addresses. */
  readonly common: Uint32Array;
  /** What `get_arg_val` reads: an equal share for each core, row by row. */
  readonly perCore: Uint32Array;
  /** The places in `perCore` that hold a buffer's id. The kernel reads that buffer's address there. */
  readonly addressesAt?: readonly number[];
}

export interface Launch {
  readonly reader: KernelArguments;
  readonly writer: KernelArguments;
  readonly compute?: KernelArguments;
  /** Goes before the message of its failure. */
  readonly name?: string;
  /** If these are given, the emulator checks that it writes to every page of them, and to no other buffer. */
  readonly outputs?: readonly BufferId[];
}

/** In these launches a buffer is not an id but a place in a table: first the operands, and then the temporaries. */
export interface WorkerPlan {
  /** How many buffers each run is given. */
  readonly operands: number;
  /** The worker allocates these. They hold nothing from one run to the next. */
  readonly temporaries: readonly BufferLayout[];
  readonly launches: readonly (readonly [ProgramId, Launch])[];
}

/** The first `bytes` of a buffer of at most 1 MiB. */
export interface Peek {
  readonly buffer: BufferId;
  readonly bytes: number;
}

/**
 * Calls that return no promise only queue a command. `build`, `write`, `read`, `peek` and `wait` send the queue,
 * and then their own command. Commands run in order; after one fails the rest of those are skipped, but for
 * `free` and `dropPlan`, and the call that sent them rejects.
 */
export interface Driver {
  readonly info: ChipInfo;
  /** A launch fails if its circular buffers reach up to a buffer in L1. */
  allocate(pageBytes: number, pages: number, memory?: Memory): BufferId;
  /** Does nothing for a buffer whose allocation failed or was skipped. */
  free(buffer: BufferId): void;
  /** Fills the whole buffer. */
  write(buffer: BufferId, bytes: Uint8Array): Promise<void>;
  /** Reads the whole buffer. */
  read(buffer: BufferId, into: Uint8Array): Promise<void>;
  /** Like `write`, for a buffer of at most 1 MiB, with no message of its own. Zeros follow the words. */
  fill(buffer: BufferId, words: Uint32Array): void;
  /** Reads several buffers in one message, and gives their bytes one after another. */
  peek(parts: readonly Peek[]): Promise<Uint8Array>;
  build(program: Program): Promise<ProgramId>;
  launch(program: ProgramId, launch: Launch): void;
  keepPlan(plan: WorkerPlan): PlanId;
  /** Sends only the operands that differ from the last run's. So if the call that sends it rejects, drop the plan. */
  runPlan(plan: PlanId, operands: readonly BufferId[]): void;
  dropPlan(plan: PlanId): void;
  wait(): Promise<void>;
  /** As of the last answer: the worker's `plans`, its `replays` of traces, and the emulator's counts of work. */
  counters(): Readonly<Record<string, number>>;
  close(): Promise<void>;
}

export interface DriverOptions {
  /** How long one message may take before the worker is given up for hung. */
  readonly timeoutMs?: number;
}
