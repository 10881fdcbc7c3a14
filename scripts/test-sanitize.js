// Runs the tests of the host's C++ under AddressSanitizer and UBSan. Arguments, if any, go to mocha.
// They run in a copy of the package, build/sanitize, whose addon and emulator are the instrumented ones.
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { cmakeJs } from "./cmake.js";
import { fail, ROOT, run } from "./tools.js";

const COPY = join(ROOT, "build", "sanitize");
const TESTS = ["test/cpu", "test/numerics", "test/driver", "test/emulator"].map(
  (folder) => `${folder}/*.test.js`,
);
const COMPILER = process.env.CXX ?? "c++";

/** @param {string} name */
function emptyFolder(name) {
  rmSync(join(COPY, name), { recursive: true, force: true });
  mkdirSync(join(COPY, name), { recursive: true });
  return join(COPY, name);
}

function build() {
  run(join(ROOT, "node_modules", ".bin", "tsc"), ["--outDir", emptyFolder("dist")]);
  for (const name of ["kernels", "native", "test"])
    cpSync(join(ROOT, name), emptyFolder(name), { recursive: true });
  cpSync(join(ROOT, "package.json"), join(COPY, "package.json"));
  const isa = readFileSync("/proc/cpuinfo", "utf8").includes(" avx2") ? "avx2" : "baseline";
  cmakeJs("build", join(COPY, "build"), { TENSTILE_SANITIZE: "ON", TENSTILE_BUILD_ISA: isa });
}

/** Node was not linked with the sanitizer, so it is preloaded; but not into the compiler, which it would slow. */
function environment(/** @type {string} */ reports) {
  const tools = emptyFolder("tools");
  const script = `#!/bin/sh\nunset LD_PRELOAD\nPATH=\${PATH#*:} exec ${COMPILER} "$@"\n`;
  writeFileSync(join(tools, "c++"), script, { mode: 0o755 });
  const log = `log_path=${join(reports, "report")}`;
  return {
    ...process.env,
    CXX: "c++",
    PATH: `${tools}${delimiter}${process.env.PATH}`,
    LD_PRELOAD: execFileSync(join(tools, "c++"), ["-print-file-name=libasan.so"], {
      encoding: "utf8",
    }).trim(),
    ASAN_OPTIONS: `${log}:detect_leaks=0:allocator_may_return_null=1:quarantine_size_mb=64:malloc_context_size=4`,
    UBSAN_OPTIONS: `${log}:print_stacktrace=1`,
  };
}

build();
const reports = emptyFolder("reports");
const chosen = process.argv.length > 2 ? process.argv.slice(2) : TESTS;
const options = ["--no-config", "--timeout=240000", "--reporter=dot", "--parallel", "--jobs=2"];
const mocha = join(ROOT, "node_modules", ".bin", "mocha");
const { status } = spawnSync(mocha, [...options, ...chosen], {
  cwd: COPY,
  env: environment(reports),
  stdio: "inherit",
});

// A worker that a test expects to die could hide a fault, so every process's report counts.
const found = readdirSync(reports).map((name) => readFileSync(join(reports, name), "utf8"));
if (found.length > 0) fail(found.join("\n"));
process.exitCode = status ?? 1;
