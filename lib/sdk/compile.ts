// Compiles and links a program's kernels with the SDK's own RISC-V compiler, with no device or simulator.
// That finds what the emulator cannot: a spill of the eight vector registers, and code that is too large.

import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Chip, Program } from "../drivers/driver.js";
import { TenstileError } from "../errors.js";
import { compilerArguments, type Thread } from "./compile/flags.js";
import { generatedFiles } from "./compile/generated.js";
import { isVersion059, requireSdk } from "./find.js";
import { runTool } from "./tool.js";

export type { Thread };

export interface Sizes {
  readonly codeBytes: number;
  /** Constants and variables, which share the processor's small local memory with its stack. */
  readonly dataBytes: number;
}

export interface CompiledThread extends Sizes {
  readonly thread: Thread;
  /** The most that the processor has room for. */
  readonly limits: Sizes;
  readonly assembly?: string;
}

export interface CompileOptions {
  readonly assembly?: boolean;
}

/** Code and data bytes beside 0.59's firmware, from the `.phdrs` section of kernels that the SDK linked. */
const ROOM: Record<Chip, Record<Thread, [number, number]>> = {
  wormhole: {
    reader: [16384, 2128],
    writer: [45424, 2112],
    unpack: [23584, 800],
    math: [24064, 1824],
    pack: [23648, 736],
  },
  blackhole: {
    reader: [23568, 5936],
    writer: [44720, 5920],
    unpack: [23552, 2848],
    math: [24032, 3872],
    pack: [23616, 2784],
  },
};

/** What current SDKs allow the five threads together. */
export const PROGRAM_CODE_BYTES = 70656;

export function threadsOf(program: Program): Thread[] {
  return program.compute ? ["reader", "writer", "unpack", "math", "pack"] : ["reader", "writer"];
}

function checkSize(what: string, bytes: number, limit: number): void {
  if (bytes > limit)
    throw new TenstileError("COMPILE_FAILED", `${what} takes ${bytes} bytes, and only ${limit} fit`);
}

export function checkProgramSize(threads: readonly Sizes[]): void {
  const bytes = threads.reduce((sum, { codeBytes }) => sum + codeBytes, 0);
  checkSize("The program's code", bytes, PROGRAM_CODE_BYTES);
}

/** Rejects with COMPILE_FAILED if the thread does not compile or does not fit. */
export async function compileThread(
  program: Program,
  chip: Chip,
  thread: Thread,
  options: CompileOptions = {},
): Promise<CompiledThread> {
  const sdk = requireSdk();
  if (!isVersion059(sdk)) {
    throw new TenstileError(
      "UNSUPPORTED",
      `Compiling with no device needs SDK 0.59, and this is ${sdk.version}`,
    );
  }
  const cwd = await mkdtemp(join(tmpdir(), "tenstile-kernel-"));
  const run = (tool: string, ...args: string[]): Promise<string> =>
    runTool(join(sdk.root, `runtime/sfpi/compiler/bin/riscv32-tt-elf-${tool}`), args, {
      cwd,
      failure: "COMPILE_FAILED",
      ifMissing: "The SDK lacks its compiler, SFPI",
    });
  try {
    for (const [name, text] of Object.entries(generatedFiles(program, thread)))
      await writeFile(join(cwd, name), text);
    await run("g++", ...compilerArguments(sdk.root, chip, thread), "-o", "kernel.elf");
    const [codeBytes, data, zeroed] = (await run("size", "kernel.elf"))
      .split("\n")[1]
      .trim()
      .split(/\s+/)
      .map(Number);
    const [codeLimit, dataLimit] = ROOM[chip][thread];
    checkSize(`On ${chip}, the ${thread} thread's code`, codeBytes, codeLimit);
    checkSize(`On ${chip}, the ${thread} thread's data`, data + zeroed, dataLimit);
    return {
      thread,
      codeBytes,
      dataBytes: data + zeroed,
      limits: { codeBytes: codeLimit, dataBytes: dataLimit },
      assembly: options.assembly
        ? await run("objdump", "-dC", "--no-show-raw-insn", "kernel.elf")
        : undefined,
    };
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}

export async function compileProgram(
  program: Program,
  chip: Chip,
  options?: CompileOptions,
): Promise<CompiledThread[]> {
  const threads = await Promise.all(
    threadsOf(program).map((thread) => compileThread(program, chip, thread, options)),
  );
  checkProgramSize(threads);
  return threads;
}
