// What every kind of kernel becomes: a program, which holds no size, and the arguments that do.
import {
  type ChipInfo,
  type CircularBuffer,
  type Fidelity,
  type Program,
  TILE_BYTES,
} from "../../drivers/driver.js";
import { expressionsOf, type Kernel, readsOf } from "../../schedule/kernel.js";
import type { MathMode } from "../backend.js";
import { ArgumentList, type SlotArguments } from "./arguments.js";
import { type Template, writeCompute } from "./compute.js";
import { type HeadWork, type Work, workOf } from "./model/work.js";
import { inlineHeaders, readKernelFile } from "./sources.js";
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
} as const;

/** Two of the batches in kernels/dataflow/operands.h. */
const STREAM_TILES = 8;
/** `ScratchTile` in kernels/dataflow/pieces.h. */
const SCRATCH_TILES = 5;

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
  readonly tileFunctions: string[];
  readonly notes: string[];
  work(): Work;
}

/** What one kind of kernel adds to the parts that all share. */
export interface Design {
  readonly reader: { readonly file: string; readonly arguments: SlotArguments };
  /** A copy has none. */
  readonly compute?: {
    readonly template: Template;
    readonly arguments: ArgumentList;
    readonly fidelity?: Fidelity;
  };
  /** The order in which the output's tiles are finished. */
  readonly outputWalk: Walk;
  readonly circularBuffers?: readonly CircularBuffer[];
  readonly semaphores?: number;
  readonly notes?: readonly string[];
  work(): HeadWork;
}

/** A circular buffer whose tiles reach DST with all 32 bits. */
export function exactBuffer(index: number, tiles: number): CircularBuffer {
  return { index, format: "f32", tiles, unpackToDst: true };
}

function sharedBuffers(kernel: Kernel): CircularBuffer[] {
  const operands = expressionsOf(kernel).flatMap((expression) => expression.operands);
  return [
    ...operands.map((_, index) => exactBuffer(index, STREAM_TILES)),
    { index: BUFFER.output, format: "f32", tiles: STREAM_TILES },
    exactBuffer(BUFFER.readerScratch, SCRATCH_TILES),
    exactBuffer(BUFFER.writerScratch, SCRATCH_TILES),
  ];
}

/** The f32 tiles of L1 that are left beside the shared buffers and these. */
export function spareTiles(
  kernel: Kernel,
  { l1Bytes }: ChipInfo,
  buffers: readonly CircularBuffer[],
): number {
  const sizes = [...sharedBuffers(kernel), ...buffers].map(({ format, tiles }) => TILE_BYTES[format] * tiles);
  return Math.floor(sizes.reduce((spare, bytes) => spare - bytes, l1Bytes) / TILE_BYTES.f32);
}

export function assemble(kernel: Kernel, design: Design, { info, math }: Context): Lowered {
  const { reader, compute, circularBuffers = [], semaphores = 0, notes = [] } = design;
  const code = compute && writeCompute(kernel, compute.template, math);
  const fidelity = compute?.fidelity ?? "HiFi4";
  return {
    program: {
      cores: info.grid,
      circularBuffers: [...sharedBuffers(kernel), ...circularBuffers],
      semaphores,
      reader: readKernelFile(reader.file),
      writer: readKernelFile(
        kernel.output.buffer.isBfp8 ? "dataflow/packing_writer.cpp" : "dataflow/writer.cpp",
      ),
      compute: code && { source: code.source, fidelity, dst32: true, fullSync: code.fullSync },
    },
    reader: reader.arguments,
    writer: writerArguments(kernel, design),
    compute: code && compute.arguments.forCompute(code.scalars),
    tileFunctions: code?.tileFunctions ?? [],
    notes: [...notes, ...unpackingNotes(kernel, circularBuffers), ...(code?.notes ?? [])],
    work: () => workOf(kernel, design.outputWalk, design.work(), code, fidelity),
  };
}

/** Each operand that reaches the matrix unit as bfp8_b has a circular buffer of that format. */
function unpackingNotes(kernel: Kernel, buffers: readonly CircularBuffer[]): string[] {
  const stored = readsOf(kernel).filter(({ buffer }) => buffer.isBfp8);
  if (stored.length === buffers.filter(({ format }) => format === "bfp8_b").length) return [];
  return ["bfp8_b is unpacked element by element here, which is slow and which the model leaves out"];
}

/** After a head, the writer reads the body's operands. */
function writerArguments({ head, body, output }: Kernel, { outputWalk }: Design): SlotArguments {
  const firstBuffer = head && "input" in head ? head.input.operands.length : 0;
  return new ArgumentList(outputWalk)
    .access(output)
    .operands(firstBuffer, head ? body.operands : [])
    .forDataflow();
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
