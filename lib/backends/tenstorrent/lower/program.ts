// What every kind of kernel becomes: a program, which holds no size, and the arguments that do.

import {
  type Access,
  expressionsOf,
  type Kernel,
  prologueOf,
  readsOf,
  type Slot,
} from "../../../compiler/kernel.js";
import type { TensorType } from "../../../ir/shape.js";
import { isStorageFormat } from "../../../ir/storage-formats.js";
import type { MathMode } from "../../backend.js";
import { type Template, writeCompute } from "../codegen/compute.js";
import { inlineHeaders, readKernelFile } from "../codegen/sources.js";
import {
  type ChipInfo,
  type CircularBuffer,
  type Fidelity,
  type Program,
  TILE_BYTES,
} from "../driver/driver.js";
import { type AnchorWork, type Work, workOf } from "../roofline/work.js";
import { travelsAsBf16 } from "../storage.js";
import { ArgumentList, type SlotArguments } from "./arguments.js";
import { reordersPages, type Stream, streamOf, streamTilesFor } from "./streams.js";
import type { Walk } from "./walk.js";

/** As in kernels/common/tile.h. Operands take the circular buffers below these. */
export const BUFFER = {
  left: 12,
  right: 13,
  values: 14,
  mask: 15,
  output: 16,
  readerScratch: 17,
  writerScratch: 18,
  kept: 19,
  state: 20,
  weights: 21,
  bounds: 22,
  shared: 23,
  gathered: 24,
  steps: 25,
  current: 26,
} as const;

/** `ScratchTile` in kernels/dataflow/pieces.h. */
const SCRATCH_TILES = 5;

/** Of each core. Programs leave it free whether a plan uses it or not, since their sizes are compiled in. */
export const L1_FOR_TENSORS = 448 * 1024;

/** The slot of a buffer in which one of a kernel's launches leaves work for the next. */
export const WORKSPACE: Slot = -1;

export interface Context {
  readonly info: ChipInfo;
  readonly math: MathMode;
}

export interface Lowered {
  /** Its sources still include our headers. */
  readonly program: Program;
  readonly reader: SlotArguments;
  readonly writer: SlotArguments;
  readonly compute?: SlotArguments;
  /** What its arguments' `WORKSPACE` slot must hold. A kernel's launches share it. */
  readonly workspace?: TensorType;
  readonly tileFunctions: string[];
  readonly notes: string[];
  /** Set if it is a user's own. Its sources are then whole, and its work is not known. */
  readonly custom?: { readonly name: string; readonly outputs: readonly Slot[] };
  work?(): Work;
}

export interface Reader {
  readonly file: string;
  readonly arguments: SlotArguments;
  /** What it feeds along a walk. */
  readonly stream?: Stream;
}

export function readerOf(stream: Stream): Reader {
  return {
    file: "dataflow/reader.cpp",
    arguments: new ArgumentList(stream.walk).stream(stream).forDataflow(),
    stream,
  };
}

/** What one kind of kernel adds to the parts that all share. */
export interface Design {
  readonly reader: Reader;
  /** A copy has none. */
  readonly compute?: {
    readonly template: Template;
    readonly arguments: ArgumentList;
    readonly fidelity?: Fidelity;
  };
  /** One that has more to do than the usual, with arguments of its own before the output's. */
  readonly writer?: {
    readonly file: string;
    addArguments(list: ArgumentList): ArgumentList;
    ownArguments(core: number): readonly number[];
  };
  /** The order in which the output's tiles are finished. */
  readonly outputWalk: Walk;
  readonly circularBuffers?: readonly CircularBuffer[];
  readonly semaphores?: number;
  readonly notes?: readonly string[];
  work(): AnchorWork;
}

/** A circular buffer whose tiles reach DST with all 32 bits. */
export function exactBuffer(index: number, tiles: number): CircularBuffer {
  return { index, format: "f32", tiles, unpackToDst: true };
}

/** The same for a tensor's tiles. Those of bf16 pass as integers: see kernels/compute/bf16.h. */
export function exactBufferFor(access: Access, index: number, tiles: number): CircularBuffer {
  return travelsAsBf16(access) ? { index, format: "u16", tiles } : exactBuffer(index, tiles);
}

/** In a copy formats mean nothing, so one program serves them all. */
function sharedBuffers(kernel: Kernel, computes: boolean): CircularBuffer[] {
  const operands = expressionsOf(kernel).flatMap(({ operands }) =>
    operands.map((access) => ({ access, tiles: streamTilesFor(operands.length) })),
  );
  const format = computes && travelsAsBf16(kernel.output) ? "u16" : "f32";
  return [
    ...operands.map(({ access, tiles }, index) =>
      computes ? exactBufferFor(access, index, tiles) : exactBuffer(index, tiles),
    ),
    { index: BUFFER.output, format, tiles: streamTilesFor(readByWriter(kernel).length) },
    exactBuffer(BUFFER.readerScratch, SCRATCH_TILES),
    exactBuffer(BUFFER.writerScratch, SCRATCH_TILES),
  ];
}

/** The f32 tiles of L1 that are left beside a plan's temporaries, the shared buffers and these. */
export function spareTiles(
  kernel: Kernel,
  { l1Bytes }: ChipInfo,
  buffers: readonly CircularBuffer[],
): number {
  const taken = L1_FOR_TENSORS + bytesOfBuffers([...sharedBuffers(kernel, true), ...buffers]);
  return Math.floor((l1Bytes - taken) / TILE_BYTES.f32);
}

export function bytesOfBuffers(buffers: readonly CircularBuffer[]): number {
  return buffers.reduce((sum, { format, tiles }) => sum + TILE_BYTES[format] * tiles, 0);
}

export function assemble(kernel: Kernel, design: Design, { info, math }: Context): Lowered {
  const { reader, writer, compute, circularBuffers = [], semaphores = 0, notes = [] } = design;
  const code = compute && writeCompute(kernel, compute.template, math);
  const fidelity = compute?.fidelity ?? "HiFi4";
  const written = writerStream(kernel, design.outputWalk);
  const writerArguments = new ArgumentList(written.walk);
  writer?.addArguments(writerArguments);
  const streams = reader.stream ? [reader.stream, written] : [written];
  return {
    program: {
      cores: info.grid,
      circularBuffers: [...sharedBuffers(kernel, code !== undefined), ...circularBuffers],
      semaphores,
      reader: readKernelFile(reader.file),
      writer: readKernelFile(
        kernel.output.buffer.format && !reordersPages(kernel)
          ? "dataflow/quantizing_writer.cpp"
          : (writer?.file ?? "dataflow/writer.cpp"),
      ),
      compute: code && { source: code.source, fidelity, dst32: true, fullSync: code.fullSync },
    },
    reader: reader.arguments,
    writer: writerArguments.stream(written).forDataflow(writer?.ownArguments),
    compute: code && compute.arguments.forCompute(code.scalars, streams),
    tileFunctions: code?.tileFunctions ?? [],
    notes: [...notes, ...dequantizingNotes(kernel, circularBuffers), ...(code?.notes ?? [])],
    work: () => workOf({ read: reader.stream, written, anchor: design.work(), code, fidelity }, info.chip),
  };
}

/** Each quantized operand that reaches the matrix unit as it is stored has a circular buffer of its format. */
function dequantizingNotes(kernel: Kernel, buffers: readonly CircularBuffer[]): string[] {
  const formats = readsOf(kernel).flatMap(({ buffer }) => buffer.format ?? []);
  if (reordersPages(kernel)) return ["the pages of a large quantized input are first copied into rows"];
  if (formats.length === buffers.filter(({ format }) => isStorageFormat(format)).length) return [];
  return [`${formats[0]} is unpacked element by element here, which is slow and which the model leaves out`];
}

function readByWriter({ anchor, body }: Kernel): readonly Access[] {
  return anchor ? body.operands : [];
}

export function writerStream(kernel: Kernel, outputWalk: Walk): Stream {
  const firstBuffer = prologueOf(kernel)?.operands.length ?? 0;
  return streamOf(outputWalk, readByWriter(kernel), {
    firstBuffer,
    output: kernel.output,
    keepsFormat: reordersPages(kernel),
  });
}

/** The program as a driver takes it. */
export function withWholeSources(program: Program): Program {
  const { reader, writer, compute } = program;
  return {
    ...program,
    reader: inlineHeaders(reader),
    writer: inlineHeaders(writer),
    compute: compute && { ...compute, source: inlineHeaders(compute.source) },
  };
}
