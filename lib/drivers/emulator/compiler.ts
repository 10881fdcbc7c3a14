// Compiles a kernel's source for this machine, against the emulator's headers.

import { type ExecFileException, execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { promisify } from "node:util";
import { TenstileError } from "../../errors.js";
import { PACKAGE_ROOT } from "../../native/addon.js";
import { usableProcessors } from "../../native/processors.js";
import type { Chip } from "../driver.js";
import { cachedFile } from "./file-cache.js";

export type KernelRole = "reader" | "compute" | "writer";

const HEADERS = join(PACKAGE_ROOT, "native", "emulator", "include");
const TIMEOUT_MS = 180_000;
const RETRIES = 2;
const LINES_SHOWN = 30;

const COMMON_FLAGS = [
  ...["-std=c++17", "-w", "-pipe", "-fPIC", "-fvisibility=hidden", "-fno-strict-aliasing"],
  ...["-ffp-contract=off", "-fno-threadsafe-statics", "-fno-rtti", "-fno-stack-protector"],
  // A fault is an exception that passes through the kernel without running any of its code.
  ...["-fno-exceptions", "-fasynchronous-unwind-tables"],
  // The worker has all that a kernel calls. What stays writable after loading is the kernel's variables.
  ...["-shared", "-nostdlib", "-s", "-Wl,-z,now,-z,relro"],
];
/** See native/emulator/api/pointers.cpp for what the sanitizer is put to. */
const DATAFLOW_FLAGS = [
  ...["-O1", "-fsanitize=thread", "-fno-builtin", "-U_FORTIFY_SOURCE"],
  "-Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset",
];
/** Their time goes on calls into the worker, so optimizing them would cost far more than it saves. */
const COMPUTE_FLAGS = ["-O0", "-DTRISC_UNPACK", "-DTRISC_MATH", "-DTRISC_PACK"];

/** Only a source that names one of these is compiled for each chip. */
const DEPENDS_ON_CHIP = /ARCH_|NOC_DRAM_READ_ALIGNMENT_BYTES/;
/** What GCC and Clang say of a name or a header that they cannot find. */
const UNKNOWN_NAME =
  /'(\w+)' (?:was not declared|is not a member|has not been declared)|(?:undeclared identifier|no member named) '(\w+)'|error: (\S+): No such file|'(\S+)' file not found/;

let headersDigest: string | undefined;
/** A queue of compilations for each processor. */
const queues: Promise<unknown>[] = Array.from({ length: usableProcessors() }, () => Promise.resolve());

/** The path of a shared library that the emulator can load. */
export function compileKernel(chip: Chip, role: KernelRole, source: string): Promise<string> {
  const flags = [...COMMON_FLAGS, ...(role === "compute" ? COMPUTE_FLAGS : DATAFLOW_FLAGS)];
  if (DEPENDS_ON_CHIP.test(source)) flags.push(`-DARCH_${chip.toUpperCase()}`);
  const whole = `${source}\nextern "C" [[gnu::visibility("default")]] void tenstile_kernel() { kernel_main(); }\n`;
  headersDigest ??= digestOf(readHeaders());
  const name = `${digestOf([process.arch, compilerCommand(), headersDigest, flags, whole])}.so`;
  return cachedFile(name, (library) => inTurn(() => compile(role, whole, flags, library)));
}

/** As with make, `CXX` may hold a launcher or flags too. */
export function compilerCommand(): string[] {
  return (process.env.CXX?.trim() || "c++").split(/\s+/);
}

function digestOf(parts: unknown[]): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex");
}

function readHeaders(): string[] {
  const names = readdirSync(HEADERS, { recursive: true, encoding: "utf8" }).filter((name) =>
    name.endsWith(".h"),
  );
  return names.sort().map((name) => readFileSync(join(HEADERS, name), "utf8"));
}

function inTurn(task: () => Promise<void>): Promise<void> {
  const turn = Promise.resolve(queues.shift()).then(task);
  queues.push(turn.catch(() => {}));
  return turn;
}

async function compile(
  role: KernelRole,
  source: string,
  flags: string[],
  library: string,
  retries = RETRIES,
): Promise<void> {
  const folder = dirname(library);
  const [compiler = "", ...given] = compilerCommand();
  await writeFile(join(folder, `${role}.cpp`), source);
  try {
    await promisify(execFile)(
      compiler,
      [...given, ...flags, "-I", HEADERS, `${role}.cpp`, "-o", basename(library)],
      {
        cwd: folder,
        env: { ...process.env, TMPDIR: folder, LC_ALL: "C" },
        timeout: TIMEOUT_MS,
      },
    );
  } catch (failure) {
    if (retries > 0 && wasInterrupted(failure as ExecFileException))
      return compile(role, source, flags, library, retries - 1);
    throw explain(failure as ExecFileException, compiler, role);
  }
}

/** Ctrl-C reaches the compiler too. If Node lives on, it is to finish the work that it has. */
function wasInterrupted({ killed, signal }: ExecFileException): boolean {
  return !killed && (signal === "SIGINT" || signal === "SIGTERM");
}

function explain(
  { code, killed, signal, message, stderr = "" }: ExecFileException,
  compiler: string,
  role: KernelRole,
): Error {
  if (code === "ENOENT" || code === "EACCES") {
    const advice = "Install g++ or clang++, or set CXX";
    return new TenstileError(
      "NOT_INSTALLED",
      `The emulator needs a C++ compiler, and cannot run ${compiler}. ${advice}`,
    );
  }
  const log = (stderr || message).trim().split("\n").slice(0, LINES_SHOWN).join("\n");
  if (/No space left on device|Disk quota exceeded|File too large|File size limit/.test(stderr))
    return new Error(log);
  const unknown = UNKNOWN_NAME.exec(stderr)?.slice(1).find(Boolean);
  let problem = unknown ? `uses ${unknown}, which the emulator does not model` : "did not compile";
  if (killed) problem += ` within ${TIMEOUT_MS} ms`;
  else if (signal) problem += `, since the compiler was ended by ${signal}`;
  return new TenstileError("COMPILE_FAILED", `The ${role} kernel ${problem}:\n${log}`);
}
