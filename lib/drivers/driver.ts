// The contract between the Tenstorrent backend and whatever runs its kernels: TT-Metalium or the emulator.
// native/worker/driver.h is the same contract on the far side of the worker process.

export type Chip = "wormhole" | "blackhole";

/** How a tile's elements are encoded in DRAM and L1. */
export type TileFormat = "f32" | "bf16" | "i32" | "u32" | "bfp8_b";

export const TILE_BYTES: Readonly<Record<TileFormat, number>> = {
  f32: 4096,
  bf16: 2048,
  i32: 4096,
  u32: 4096,
  bfp8_b: 1088,
};

export interface Grid {
  readonly columns: number;
  readonly rows: number;
}

export interface ChipInfo {
  readonly chip: Chip;
  readonly grid: Grid;
  /** The NoC x of each column of the grid, and the NoC y of each row. */
  readonly nocColumns: readonly number[];
  readonly nocRows: readonly number[];
  /** The L1 of one core that circular buffers may use. */
  readonly l1Bytes: number;
  readonly dramBytes: number;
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
}

export type BufferId = number;
export type ProgramId = number;

/** One kernel's run-time arguments. A program takes the same number of each kind at every launch. */
export interface KernelArguments {
  /** The addresses of these buffers are the first values that `get_common_arg_val` reads. */
  readonly buffers: readonly BufferId[];
  /** The values that `get_common_arg_val` reads after the addresses. */
  readonly common: Uint32Array;
  /** What `get_arg_val` reads: an equal share for each core, row by row. */
  readonly perCore: Uint32Array;
}

export interface Launch {
  readonly reader: KernelArguments;
  readonly writer: KernelArguments;
  readonly compute?: KernelArguments;
}

/**
 * Calls that return no promise only queue a command. `build`, `write`, `read` and `wait` send the queue, and
 * then their own command. Commands run in order; after one fails the rest of those are skipped, but for the
 * frees, and the call that sent them rejects.
 */
export interface Driver {
  readonly info: ChipInfo;
  /** A DRAM buffer whose pages are interleaved over the banks. */
  allocate(pageBytes: number, pages: number): BufferId;
  /** Does nothing for a buffer whose allocation failed or was skipped. */
  free(buffer: BufferId): void;
  /** Fills the whole buffer. */
  write(buffer: BufferId, bytes: Uint8Array): Promise<void>;
  /** Reads the whole buffer. */
  read(buffer: BufferId, into: Uint8Array): Promise<void>;
  build(program: Program): Promise<ProgramId>;
  launch(program: ProgramId, launch: Launch): void;
  wait(): Promise<void>;
  /** Running totals as of the last answer, such as `dramReadBytes`. Only the emulator keeps any. */
  counters(): Readonly<Record<string, number>>;
  close(): Promise<void>;
}

export interface DriverOptions {
  /** How long one message may take before the worker is given up for hung. */
  readonly timeoutMs?: number;
}
