import type { Kernel, Plan } from "../compiler/kernel.js";
import type { Target } from "../compiler/target.js";
import type { TensorType } from "../ir/shape.js";

/** A tensor's elements, wherever and however its backend keeps them. One that is dropped is reclaimed. */
export interface DeviceBuffer {
  readonly type: TensorType;
}

/** A device's counters. */
export interface Stats {
  /** Kernels run. */
  launches: number;
  /** Programs built for the card. The CPU path builds none. */
  compiles: number;
  uploadedBytes: number;
  downloadedBytes: number;
  /** The device memory that tensors hold now. */
  liveBytes: number;
  /** Kernels that ran on the CPU because the card cannot hold their dtype. */
  cpuFallbacks: number;
  /** The emulator counts these two. */
  dramReadBytes?: number;
  dramWrittenBytes?: number;
}

export type Resource = "DRAM" | "NoC" | "reader" | "writer" | "unpackers" | "matrix unit" | "vector unit";

/** Worked out from a kernel's counted work and its chip's published rates. Nothing in it was timed. */
export interface TimeModel {
  /** The resource that needs longest. The matrix and vector units take turns, and the busier stands for both. */
  readonly limit: Resource;
  /** The time of the limit, and of the launch itself. */
  readonly leastSeconds: number;
  /** How long each resource is busy. */
  readonly seconds: Readonly<Record<Resource, number>>;
}

export interface KernelDescription {
  /** The code that runs: reader, compute and writer on a card, a listing on the CPU. */
  readonly sources: string[];
  /** The SDK's tile functions that it calls, such as "exp_tile". */
  readonly tileFunctions: string[];
  /** What a user should know of it, such as its accuracy. */
  readonly notes: string[];
  /** Only on a card. */
  readonly model?: TimeModel;
}

/** A backend may hold on to more for a plan that will run again. */
export type PlanUse = "once" | "repeatedly";

export interface Executable<Buffer extends DeviceBuffer = DeviceBuffer> {
  /**
   * Runs the plan and gives its outputs. OUT_OF_MEMORY is raised before any kernel has run. After a failure the
   * inputs are still the caller's, and nothing else stays allocated.
   */
  run(inputs: readonly Buffer[]): Promise<Buffer[]>;
  /** Runs a plan whose one output is not an input, straight into the caller's memory, which must stay in place. */
  runInto?(inputs: readonly Buffer[], output: Uint8Array): Promise<void>;
}

/**
 * Runs plans on one device. Host bytes are row-major, in the tensor's own dtype, from `allocateHost`.
 * The runtime waits for each asynchronous call before it makes the next, and frees no buffer that one is using.
 */
export interface Backend<Buffer extends DeviceBuffer = DeviceBuffer> {
  readonly target: Target;
  /** The SDK that a card's kernels are written for. */
  readonly sdkVersion?: string;
  /** Whether its executables have `runInto`, which is worth knowing before a plan is made for that. */
  readonly canRunInto?: boolean;
  /** Takes `bytes` over, unless it fails. */
  upload(bytes: ArrayBuffer, type: TensorType): Promise<Buffer>;
  /** Like `upload`, for an input of the plan that runs next, if it is small enough to travel with that plan. */
  stage?(bytes: ArrayBuffer, type: TensorType): Buffer | undefined;
  /** A copy, which the caller owns. */
  download(buffer: Buffer): Promise<ArrayBuffer>;
  /** Like `download` and then `free`, with no copy where the buffer is host memory. */
  take(buffer: Buffer): Promise<ArrayBuffer>;
  /** May come at any time, even after `close`. */
  free(buffer: Buffer): void;
  prepare(plan: Plan, use?: PlanUse): Promise<Executable<Buffer>>;
  /** Its plan decides where its buffers lie. With none it is described as if it ran alone. */
  describe(kernel: Kernel, plan?: Plan): KernelDescription;
  stats(): Stats;
  /** Frees every buffer. */
  close(): Promise<void>;
}

export type MathMode = "precise" | "native";
