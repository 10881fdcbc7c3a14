// The options of `customKernel`, and their checks.
import {
  type CircularBufferOptions,
  type ComputeCode,
  type CustomProgram,
  FIRST_OUTPUT_BUFFER,
  type KernelCode,
  TILE_DTYPES,
} from "../../ir/custom-program.js";
import type { DType } from "../../ir/dtype.js";
import type { Shape } from "../../ir/shape.js";
import { A_BOOLEAN, A_COUNT, ANYTHING, checkOptions, isPlainObject, oneOf } from "../../support/arguments.js";
import { expected, TenstileError } from "../../support/errors.js";
import type { Tensor } from "../tensor.js";

/**
 * The type of an output.
 *
 * What is left out is that of the fallback's result, or else of the first input.
 */
export interface KernelOutput {
  /** One of f32, bf16, i32 and u32. */
  readonly dtype?: DType;
  /** Its shape. */
  readonly shape?: Shape;
}

/**
 * A Metalium program.
 *
 * Input `i` has circular buffer `i`, and output `i` has `16 + i`.
 */
export interface CustomKernelOptions {
  /** What errors and `explain` call it: letters, digits and underscores. */
  readonly name: string;
  /** The compute kernel. Without one, the reader feeds the writer. */
  readonly compute?: string | ComputeCode;
  /** The reader. The default pushes a core's share of each input, which must then have the first output's shape. */
  readonly reader?: string | KernelCode;
  /** The writer. The default stores a core's share of each output, which must then all have one shape. */
  readonly writer?: string | KernelCode;
  /** The type of its one output. */
  readonly output?: (...inputs: Tensor[]) => KernelOutput;
  /** The types of its outputs, if it gives an array of them. */
  readonly outputs?: (...inputs: Tensor[]) => readonly KernelOutput[];
  /** The same work in other ops, which the CPU runs. It is traced at each call, as by `jit`, on every device. */
  readonly fallback?: (...inputs: Tensor[]) => Tensor | readonly Tensor[];
  /** By index, from 0 to 31: changes to the tensors' circular buffers, and further ones. */
  readonly circularBuffers?: Readonly<Record<number, CircularBufferOptions>>;
  /**
   * The rectangle of cores that runs it. "all" is as much of the grid as the first output has tiles for. That is the
   * default, but your own reader or writer makes it one core.
   */
  readonly cores?: "all" | { readonly columns: number; readonly rows: number };
  /** How many semaphores each core has, up to 8. They start at 0. */
  readonly semaphores?: number;
}

const CIRCULAR_BUFFERS = 2 * FIRST_OUTPUT_BUFFER;
const MOST_SEMAPHORES = 8;
const NAME = /^\w{1,64}$/;
/** An include whose path is absolute or leads upwards, and so may be none of the SDK's headers. */
const OUTSIDE_INCLUDE = /^[ \t]*#[ \t]*include[ \t]*["<](\/|[^">\n]*\.\.\/).*/m;

const A_FUNCTION = ["a function", (value: unknown) => typeof value === "function"] as const;
const CODE_CHECKS = { source: ANYTHING, args: A_FUNCTION, compileArgs: A_FUNCTION };
const COMPUTE_CHECKS = {
  ...CODE_CHECKS,
  fidelity: oneOf("LoFi", "HiFi2", "HiFi3", "HiFi4"),
  dst32: A_BOOLEAN,
  fullSync: A_BOOLEAN,
};

/** Checks all the options, and gives a copy of those that make the program. */
export function programOf(options: CustomKernelOptions): CustomProgram {
  const {
    name,
    reader,
    compute,
    writer,
    circularBuffers = {},
    cores,
    semaphores = 0,
  } = checkOptions("customKernel", options, {
    name: ANYTHING,
    compute: ANYTHING,
    reader: ANYTHING,
    writer: ANYTHING,
    output: A_FUNCTION,
    outputs: A_FUNCTION,
    fallback: A_FUNCTION,
    circularBuffers: ["an object whose keys are indices", isPlainObject],
    cores: ['"all" or { columns, rows }', (value) => value === "all" || isPlainObject(value)],
    semaphores: [
      `an integer from 0 to ${MOST_SEMAPHORES}`,
      (value) => Number.isInteger(value) && Number(value) >= 0 && Number(value) <= MOST_SEMAPHORES,
    ],
  });
  if (typeof name !== "string" || !NAME.test(name))
    throw expected("customKernel", "a name of at most 64 letters, digits and underscores", name);
  if (options.output && options.outputs)
    throw new TenstileError("INVALID_ARGUMENT", `${name}: give output or outputs, and not both`);
  if ([reader, compute, writer].every((code) => code === undefined))
    throw new TenstileError(
      "INVALID_ARGUMENT",
      `${name}: give the source of a compute kernel, a reader or a writer`,
    );
  return {
    reader: checkCode(`${name}: reader`, reader, CODE_CHECKS),
    compute: checkCode(`${name}: compute`, compute, COMPUTE_CHECKS),
    writer: checkCode(`${name}: writer`, writer, CODE_CHECKS),
    circularBuffers: checkCircularBuffers(name, circularBuffers),
    cores: checkCores(name, cores ?? (reader || writer ? { columns: 1, rows: 1 } : "all")),
    semaphores,
  };
}

function checkCode(
  where: string,
  given: string | ComputeCode | undefined,
  checks: typeof CODE_CHECKS,
): ComputeCode | undefined {
  if (given === undefined) return undefined;
  const code = isPlainObject(given) ? checkOptions(where, given as KernelCode, checks) : { source: given };
  const { source } = code;
  if (typeof source === "string" && /\bvoid MAIN\b/.test(source))
    throw new TenstileError(
      "INVALID_ARGUMENT",
      `${where}: MAIN is from an older SDK. Write void kernel_main(), in no namespace`,
    );
  if (typeof source !== "string" || !source.includes("kernel_main"))
    throw expected(where, "a string of C++ that defines void kernel_main()", source);
  // Compiled kernels are kept by their source, so a change to such a file would go unnoticed.
  const [include] = OUTSIDE_INCLUDE.exec(source) ?? [];
  if (include)
    throw expected(where, "only the SDK's headers, and the text of any other pasted in", include.trim());
  return { ...code, source };
}

function checkCircularBuffers(
  name: string,
  buffers: Record<number, CircularBufferOptions>,
): CustomProgram["circularBuffers"] {
  const checks = { tiles: A_COUNT, dtype: oneOf(...TILE_DTYPES), unpackToDst: A_BOOLEAN };
  const entries = Object.entries(buffers).map(([index, buffer]) => {
    if (!/^(0|[1-9]\d*)$/.test(index) || Number(index) >= CIRCULAR_BUFFERS)
      throw expected(name, `a circular buffer's index, from 0 to ${CIRCULAR_BUFFERS - 1}`, index);
    return [Number(index), { ...checkOptions(`${name}: circular buffer ${index}`, buffer, checks) }] as const;
  });
  return new Map(entries);
}

function checkCores(name: string, cores: CustomProgram["cores"]): CustomProgram["cores"] {
  if (cores === "all") return cores;
  const { columns = 1, rows = 1 } = checkOptions(`${name}: cores`, cores, {
    columns: A_COUNT,
    rows: A_COUNT,
  });
  return { columns, rows };
}
