// A user's own program, with our reader or writer where it has none.
import { type Access, type KernelOf, writesOf } from "../../../../compiler/kernel.js";
import { type CustomProgram, FIRST_OUTPUT_BUFFER, type KernelCode } from "../../../../ir/custom-program.js";
import { expected, TenstileError } from "../../../../support/errors.js";
import { readKernelFile } from "../../codegen/sources.js";
import type { ChipInfo, CircularBuffer, Grid, Role, TileFormat } from "../../driver/driver.js";
import { storageOf } from "../../storage.js";
import { bytesOfBuffers, type Context, type Lowered } from "../program.js";
import { CustomArguments } from "./arguments.js";
import { withOwnLines } from "./errors.js";

/** One is filled while the other is used. */
const DEFAULT_TILES = 2;

export function lowerCustom(kernel: KernelOf<"custom">, { info }: Context): Lowered {
  const { kind: name, program, operands: inputs } = kernel.anchor;
  const outputs = writesOf(kernel);
  const cores = coresOf(name, program, info.grid, storageOf(outputs[0].buffer).pages);
  const circularBuffers = circularBuffersOf(name, program, inputs, outputs);
  checkRoom(name, circularBuffers, info);

  const args = new CustomArguments(name, { inputs, outputs }, cores, info);
  const prepare = (role: Role, code: KernelCode) => ({
    source: withOwnLines(role, code.source),
    constants: args.atCompileTime(role, code),
    values: args.atRunTime(role, code),
  });
  const reader = prepare("reader", program.reader ?? supplied("dataflow/custom_reader.cpp", inputs.length));
  const writer = prepare("writer", program.writer ?? supplied("dataflow/custom_writer.cpp", outputs.length));
  const compute = program.compute && prepare("compute", program.compute);
  const { fidelity = "HiFi4", dst32 = true, fullSync = true } = program.compute ?? {};
  return {
    program: {
      cores,
      circularBuffers,
      semaphores: program.semaphores,
      reader: reader.source,
      writer: writer.source,
      compute: compute && { source: compute.source, fidelity, dst32, fullSync },
      compileArguments: { reader: reader.constants, writer: writer.constants, compute: compute?.constants },
    },
    reader: reader.values,
    writer: writer.values,
    compute: compute?.values,
    custom: { name, outputs: outputs.map(({ slot }) => slot) },
    tileFunctions: [],
    notes: [
      `a custom kernel on ${cores.columns}x${cores.rows} cores`,
      ...(compute ? precisionNotes(circularBuffers, inputs.length) : []),
    ],
  };
}

function supplied(file: string, tensors: number): KernelCode {
  return { source: readKernelFile(file), compileArgs: () => [tensors] };
}

/** "all" leaves no core without a tile. */
function coresOf(name: string, { cores }: CustomProgram, grid: Grid, tiles: number): Grid {
  if (cores === "all") {
    const columns = Math.min(grid.columns, tiles);
    return { columns, rows: Math.min(grid.rows, Math.floor(tiles / columns)) };
  }
  if (cores.columns <= grid.columns && cores.rows <= grid.rows) return cores;
  throw expected(name, `at most ${grid.columns} columns and ${grid.rows} rows of cores`, [
    cores.columns,
    cores.rows,
  ]);
}

function formatOf({ buffer }: Access): TileFormat {
  return (buffer.format ?? buffer.dtype) as TileFormat;
}

function circularBuffersOf(
  name: string,
  { reader, writer, circularBuffers }: CustomProgram,
  inputs: readonly Access[],
  outputs: readonly Access[],
): CircularBuffer[] {
  const ofTensors = new Map([
    ...inputs.map((input, i) => [i, formatOf(input)] as const),
    ...outputs.map((output, i) => [FIRST_OUTPUT_BUFFER + i, formatOf(output)] as const),
  ]);
  return [...new Set([...ofTensors.keys(), ...circularBuffers.keys()])].map((index) => {
    const { tiles = DEFAULT_TILES, dtype, unpackToDst } = circularBuffers.get(index) ?? {};
    const ofTensor = ofTensors.get(index);
    const format = dtype ?? ofTensor ?? (outputs[0].buffer.dtype as TileFormat);
    const isMovedByUs = ofTensor && !(index < FIRST_OUTPUT_BUFFER ? reader : writer);
    if (isMovedByUs && format !== ofTensor)
      throw expected(
        name,
        `circular buffer ${index} to hold ${ofTensor}, as its tensor does`,
        format,
        "INVALID_DTYPE",
      );
    return { index, format, tiles, unpackToDst: unpackToDst && format === "f32" };
  });
}

function checkRoom(name: string, buffers: readonly CircularBuffer[], { l1Bytes }: ChipInfo): void {
  const bytes = bytesOfBuffers(buffers);
  if (bytes <= l1Bytes) return;
  throw new TenstileError(
    "OUT_OF_MEMORY",
    `${name}: its circular buffers take ${bytes} bytes, and a core has ${l1Bytes}`,
  );
}

function precisionNotes(buffers: readonly CircularBuffer[], inputs: number): string[] {
  const cut = buffers.filter(
    ({ index, format, unpackToDst }) => index < inputs && format === "f32" && !unpackToDst,
  );
  return cut.map(
    ({ index }) =>
      `circular buffer ${index} is unpacked as TF32. For copy_tile, unpackToDst keeps all of f32`,
  );
}
