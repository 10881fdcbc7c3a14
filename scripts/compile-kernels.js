// Compiles every kind of generated kernel, for both chips, through the SDK and with no device. That finds what the
// emulator cannot: a call that the SDK lacks, code that is too large, and too many live vectors.
// Usage: node scripts/compile-kernels.js [part of a program's name]
import { VECTOR_REGISTERS } from "#lib/backends/tenstorrent/codegen/allocate.js";
import { catalogue } from "../test/tenstorrent/catalogue.js";
import { checkRoutines, routinesProgram } from "./sdk-compiler/routines.js";
import { openCompiler, registersIn } from "./sdk-compiler.js";

const [wanted = ""] = process.argv.slice(2);

/** The most registers that a function of ours takes. The SDK's tile functions may take all. */
function checkRegisters(/** @type {import("./sdk-compiler.js").Listing} */ listing) {
  const counts = [...listing]
    .filter(([name]) =>
      /run_sweep|from_first_vector|_sweep\d*\(|_pass\d*\(|_groups|close_up|routine\d/.test(name),
    )
    .map(([name, instructions]) => ({ name, registers: registersIn(instructions) }));
  const over = counts.filter(({ registers }) => registers > VECTOR_REGISTERS).map(({ name }) => name);
  if (over.length > 0)
    throw new Error(`These take over ${VECTOR_REGISTERS} vector registers:\n${over.join("\n")}`);
  return Math.max(0, ...counts.map(({ registers }) => registers));
}

/** Whether each program passed. @param {"wormhole" | "blackhole"} chip */
async function checkOn(chip) {
  const compiler = await openCompiler(chip);
  const passed = [];
  const programs = [
    { name: "routines", program: routinesProgram(), check: checkRoutines },
    ...catalogue(chip),
  ];
  for (const { name, program, check } of programs.filter(({ name }) => name.includes(wanted))) {
    try {
      const listing = await compiler.compile(program);
      check?.(listing);
      const sizes = `${checkRegisters(listing)} registers, ${[...listing.values()].flat().length} instructions`;
      console.log(`${chip.padEnd(10)}${name.padEnd(38)}${sizes}`);
      passed.push(true);
    } catch (error) {
      console.error(`FAILED on ${chip}: ${name}\n${error.message}`);
      passed.push(false);
    }
  }
  await compiler.close();
  return passed;
}

const results = (await Promise.all(["wormhole", "blackhole"].map(checkOn))).flat();
const passes = results.filter(Boolean).length;
console.log(`${passes} of ${results.length} programs compile, fit, and leave a vector register spare.`);
process.exitCode = passes > 0 && passes === results.length ? 0 : 1;
