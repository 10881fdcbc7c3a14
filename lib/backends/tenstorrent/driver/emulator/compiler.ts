// Compiles a kernel's source for this machine, against the emulator's headers.

import { type ExecFileException, execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { promisify } from "node:util";
import pLimit from "p-limit";
import { PACKAGE_ROOT } from "../../../../addon/addon.js";
import { usableProcessors } from "../../../../addon/processors.js";
import { cacheKey } from "../../../../files/cache.js";
import { DiskCache } from "../../../../files/disk-cache.js";
import { TenstileError } from "../../../../support/errors.js";
import type { Chip, Role } from "../driver.js";

const HEADERS = join(PACKAGE_ROOT, "native", "emulator", "include");
const TIMEOUT_MS = 180_000;
const RETRIES = 2;
const LINES_SHOWN = 30;
const MOST_CACHED_BYTES = 128 * 2 ** 20;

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
  // The SDK includes it before every reader and writer.
  ...["-include", "api/dataflow/dataflow_api.h"],
];
/** Their time goes on calls into the worker, so optimizing them would cost far more than it saves. */
const COMPUTE_FLAGS = ["-O0", "-DTRISC_UNPACK", "-DTRISC_MATH", "-DTRISC_PACK"];

/** Only a source that names one of these is compiled for each chip. */
const DEPENDS_ON_CHIP = /ARCH_|NOC_DRAM_READ_ALIGNMENT_BYTES/;
/** What GCC and Clang say of a name or a header that they cannot find. */
const UNKNOWN_NAME =
  /'(\w+)' (?:was not declared|is not a member|has not been declared)|(?:undeclared identifier|no member named) '(\w+)'|error: (\S+): No such file|'(\S+)' file not found/;

let headersDigest: string | undefined;
const compilers = pLimit(usableProcessors());

/** A loader ignores the checksum at the end of a cached library. */
export const libraries = new DiskCache({
  path: ["emulator"],
  evict(entries) {
    let bytes = 0;
    return entries.filter((entry) => {
      bytes += entry.bytes;
      return bytes > MOST_CACHED_BYTES;
    });
  },
});

/** The path of a shared library that the emulator can load. */
export function compileKernel(
  chip: Chip,
  role: Role,
  source: string,
  constants: readonly number[] = [],
): Promise<string> {
  const flags = [...COMMON_FLAGS, ...(role === "compute" ? COMPUTE_FLAGS : DATAFLOW_FLAGS)];
  if (DEPENDS_ON_CHIP.test(source)) flags.push(`-DARCH_${chip.toUpperCase()}`);
  if (constants.length > 0) flags.push(`-DKERNEL_COMPILE_TIME_ARGS=${constants}`);
  const whole = `${source}\nextern "C" [[gnu::visibility("default")]] void tenstile_kernel() { kernel_main(); }\n`;
  headersDigest ??= cacheKey(...readHeaders());
  const name = `${cacheKey(process.arch, compilerCommand(), headersDigest, flags, whole)}.so`;
  return libraries.file(name, (library) => compilers(() => compile(role, whole, flags, library)));
}

/** As with make, `CXX` may hold a launcher or flags too. */
export function compilerCommand(): string[] {
  return (process.env.CXX?.trim() || "c++").split(/\s+/);
}

/** The text of each, by the path that includes it. */
function readHeaders(): Map<string, string> {
  const names = readdirSync(HEADERS, { recursive: true, encoding: "utf8" }).filter((name) =>
    /\.h(pp)?$/.test(name),
  );
  return new Map(names.sort().map((name) => [name, readFileSync(join(HEADERS, name), "utf8")]));
}

async function compile(
  role: Role,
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
  role: Role,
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
  let problem = unknown ? `uses ${unknown}, ${whyUnknown(unknown)}` : "did not compile";
  if (killed) problem += ` within ${TIMEOUT_MS} ms`;
  else if (signal) problem += `, since the compiler was ended by ${signal}`;
  return new TenstileError("COMPILE_FAILED", `The ${role} kernel ${problem}:\n${log}`);
}

function whyUnknown(name: string): string {
  const declares = ([, text]: [string, string]): boolean => text.includes(`void ${name}(`);
  const [header] = [...readHeaders()].find(declares) ?? [];
  if (header) return `which ${header} declares`;
  return "which the emulator does not model. If the name is right, a simulator or a card may have it";
}
