// A user's own Metalium program, as `customKernel` takes it and as a card's backend reads it.
import type { DType } from "./dtype.js";
import type { Shape } from "./shape.js";

/** The dtypes whose tiles on a card hold just that dtype. */
export const TILE_DTYPES = ["f32", "bf16", "i32", "u32"] as const;

/** Inputs have the circular buffers below this one, and outputs as many from it on. */
export const FIRST_OUTPUT_BUFFER = 16;

/**
 * An input or an output.
 *
 * Among `args` it stands for its address, and among `compileArgs` for its `TensorAccessorArgs`.
 */
export interface KernelTensor {
  /** The type of its elements. */
  readonly dtype: DType;
  /** Its shape, without padding. */
  readonly shape: Shape;
  /** How many tiles it has. Each is a page in DRAM. */
  readonly tiles: number;
}

/** One of the cores that run a custom kernel. */
export interface KernelCore {
  /** Its place in the grid. */
  readonly column: number;
  /** Its place in the grid. */
  readonly row: number;
  /** Its place on the NoC, as `get_noc_addr` takes it. */
  readonly nocX: number;
  /** Its place on the NoC, as `get_noc_addr` takes it. */
  readonly nocY: number;
  /** Where its share of the first output's tiles starts. */
  readonly first: number;
  /** How many tiles its share has. */
  readonly count: number;
}

/** What a kernel's arguments are worked out from. */
export interface KernelLaunch {
  /** The tensors that it was called with. */
  readonly inputs: readonly KernelTensor[];
  /** The tensors that it must fill. */
  readonly outputs: readonly KernelTensor[];
  /** All its cores, row by row. */
  readonly cores: readonly KernelCore[];
}

/** An integer of 32 bits, a tensor, or the bits of a float, as in `{ f32: 0.5 }`. */
export type KernelArgument = number | KernelTensor | { readonly f32: number };

/** A reader, a compute kernel or a writer. Its functions are called when it is about to run, and must be pure. */
export interface KernelCode {
  /** C++ that defines `void kernel_main()`. */
  readonly source: string;
  /**
   * What `get_arg_val` reads on one core: at most 255 values, and as many on each core.
   *
   * By default they are a reader's inputs or a writer's outputs, and then `core.count` and `core.first`.
   */
  readonly args?: (launch: KernelLaunch & { readonly core: KernelCore }) => readonly KernelArgument[];
  /**
   * What `get_compile_time_arg_val` reads.
   *
   * By default they are a reader's inputs or a writer's outputs.
   */
  readonly compileArgs?: (launch: KernelLaunch) => readonly KernelArgument[];
}

/** A compute kernel, and how the core is set up for it. */
export interface ComputeCode extends KernelCode {
  /** How many passes the matrix unit makes over a product. The default, "HiFi4", is the most accurate. */
  readonly fidelity?: "LoFi" | "HiFi2" | "HiFi3" | "HiFi4";
  /** Metalium's `fp32_dest_acc_en`. It is true by default. Without it DST holds twice as many tiles, in bf16. */
  readonly dst32?: boolean;
  /** Metalium's `dst_full_sync_en`. It is true by default, so DST holds 8 tiles. Without it packing overlaps math. */
  readonly fullSync?: boolean;
}

/** One circular buffer of each core. */
export interface CircularBufferOptions {
  /** How many tiles it holds. The default is 2. */
  readonly tiles?: number;
  /** The dtype of its tiles. By default it is that of the buffer's tensor, or else of the first output. */
  readonly dtype?: (typeof TILE_DTYPES)[number];
  /** Has `copy_tile` keep all of an f32's bits, and not 10 of its fraction. Such a buffer cannot feed the matrix unit. */
  readonly unpackToDst?: boolean;
}

export interface CustomProgram {
  readonly reader?: KernelCode;
  readonly compute?: ComputeCode;
  readonly writer?: KernelCode;
  readonly circularBuffers: ReadonlyMap<number, CircularBufferOptions>;
  readonly cores: "all" | { readonly columns: number; readonly rows: number };
  readonly semaphores: number;
}
