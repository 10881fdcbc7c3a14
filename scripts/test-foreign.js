// Runs the CPU kernels' tests on a build that this x86-64 machine's Node cannot load: `neon` or `avx512`.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { KERNEL_TESTS } from "../test/cpu/support.js";
import { fail, filesIn, ROOT, run, runAll } from "./tools.js";

const BUILDS = {
  neon: { compiler: "aarch64-linux-gnu-g++", flags: ["-O2", "-static"], emulator: ["qemu-aarch64"] },
  avx512: {
    compiler: "g++",
    flags: ["-O1"],
    simdFlags: ["-Itest/cpu/foreign/avx512", "-mfma"],
    emulator: [],
  },
};
const FLAGS = ["-std=c++20", "-pthread", "-Inative", "-Wno-psabi", "-ffp-contract=off", "-fno-math-errno"];
const MORE_TESTS = ["math", "matmul", "attention"].map((name) => `test/numerics/${name}.test.js`);

const name = process.argv[2];
if (!Object.hasOwn(BUILDS, name)) fail(`Name one of: ${Object.keys(BUILDS).join(", ")}`);
const { compiler, flags, simdFlags = [], emulator } = BUILDS[name];
const folder = join(ROOT, "build", "foreign", name);
const runner = join(folder, "runner");
const objectOf = (/** @type {string} */ source) => join(folder, `${source.replaceAll("/", "-")}.o`);

/** The build takes the baseline's place, since that one is chosen without asking the processor. */
function compilation(/** @type {string} */ source) {
  const own = source.endsWith(".simd.cpp")
    ? ["-DTENSTILE_ISA=baseline", `-DTENSTILE_${name.toUpperCase()}`, ...simdFlags]
    : ["-DTENSTILE_WITH_BASELINE"];
  return [compiler, ...FLAGS, ...flags, ...own, "-c", source, "-o", objectOf(source)];
}

const sources = filesIn(["native/cpu", "native/host", "native/layout", "test/cpu/foreign"], /\.cpp$/);
mkdirSync(folder, { recursive: true });
await runAll(sources.map(compilation));
run(compiler, [...FLAGS, ...flags, ...sources.map(objectOf), "-o", runner]);

const options = ["--no-config", "--timeout=0", "--reporter=dot", "--require=test/cpu/foreign/redirect.js"];
const env = { ...process.env, FOREIGN_RUNNER: JSON.stringify([...emulator, runner]) };
run(join(ROOT, "node_modules", ".bin", "mocha"), [...options, ...KERNEL_TESTS, ...MORE_TESTS], { env });
