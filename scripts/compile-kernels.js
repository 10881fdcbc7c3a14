// Compiles every kind of generated kernel, for both chips, with the SDK's own RISC-V compiler.
// Usage: node scripts/compile-kernels.js [part of a program's name]
import { availableParallelism } from "node:os";
import { checkProgramSize, compileThread, threadsOf } from "#lib/sdk/compile.js";
import { requireSdk } from "#lib/sdk/find.js";
import { catalogue } from "../test/tenstorrent/catalogue.js";

const [wanted = ""] = process.argv.slice(2);
const { version } = requireSdk();
const waiting = ["wormhole", "blackhole"]
  .flatMap((chip) => catalogue(chip, version).map((entry) => ({ chip, ...entry })))
  .filter(({ name }) => name.includes(wanted));
const total = waiting.length;
const compiled = new Map();
let failures = 0;

/** Most programs share their reader and their writer, so each is compiled with the first that has it. */
function compileOnce(program, chip, thread) {
  const key = JSON.stringify([chip, thread, program[thread] ?? program]);
  if (!compiled.has(key)) compiled.set(key, compileThread(program, chip, thread));
  return compiled.get(key);
}

async function check({ chip, name, program }) {
  const threads = [];
  for (const thread of threadsOf(program)) threads.push(await compileOnce(program, chip, thread));
  checkProgramSize(threads);
  const sizes = threads.map(({ thread, codeBytes }) => `${thread} ${String(codeBytes).padStart(5)}`);
  console.log(`${chip.padEnd(10)}${name.padEnd(38)}${sizes.join("  ")}`);
}

async function checkWaiting() {
  for (let entry = waiting.shift(); entry; entry = waiting.shift()) {
    await check(entry).catch((error) => {
      failures++;
      console.error(`FAILED on ${entry.chip}: ${entry.name}\n${error.message}`);
    });
  }
}

await Promise.all(Array.from({ length: availableParallelism() }, checkWaiting));
console.log(
  `${total - failures} of ${total} programs compile and fit with SDK ${version}. Sizes are bytes of code.`,
);
process.exitCode = failures > 0 || total === 0 ? 1 : 0;
