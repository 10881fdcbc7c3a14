// The emulator: a worker that runs the card's kernels, compiled for this machine. See docs/emulator.md.

import { totalmem } from "node:os";
import { binaryPath } from "../../../addon/addon.js";
import { TenstileError } from "../../../support/errors.js";
import type { Chip, Driver, DriverOptions, Program, Role } from "./driver.js";
import { compileKernel } from "./emulator/compiler.js";
import { openWorkerDriver } from "./worker.js";

/** The system ends a process that takes all of the memory, with no error to report. */
const SHARE_OF_HOST_MEMORY = 0.75;

export interface EmulatorOptions extends DriverOptions {
  /** The most host memory that may stand in for the chip's DRAM. */
  readonly hostBytes?: number;
}

export async function openEmulatorDriver(chip: Chip, options: EmulatorOptions = {}): Promise<Driver> {
  if (process.platform !== "linux") {
    throw new TenstileError(
      "UNSUPPORTED",
      `The emulator runs on Linux only, and this is ${process.platform}`,
    );
  }
  const { hostBytes = spareHostBytes(), ...workerOptions } = options;
  const command = binaryPath("tenstile-emulator");
  const driver = await openWorkerDriver({ ...workerOptions, command, args: [chip, String(hostBytes)] });
  // The counters come with an answer.
  await driver.wait();
  const load = driver.build.bind(driver);
  driver.build = async (program) => load(await compileProgram(chip, program));
  return driver;
}

function spareHostBytes(): number {
  return Math.floor(Math.min(totalmem(), process.constrainedMemory() || Infinity) * SHARE_OF_HOST_MEMORY);
}

/** The program as the worker takes it: with the path of a library in place of each source. */
async function compileProgram(chip: Chip, program: Program): Promise<Program> {
  const compile = (role: Role, source: string): Promise<string> =>
    compileKernel(chip, role, source, program.compileArguments?.[role]);
  const compiles = [
    program.compute && compile("compute", program.compute.source),
    compile("reader", program.reader),
    compile("writer", program.writer),
  ] as const;
  // A compile that is left running could hand its failure to the next try.
  await Promise.allSettled(compiles);
  const [compute, reader, writer] = await Promise.all(compiles);
  if (!program.compute || !compute) return { ...program, reader, writer };
  return { ...program, reader, writer, compute: { ...program.compute, source: compute } };
}
