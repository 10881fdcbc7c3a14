// Builds programs with the SDK's own compiler, on its mock device, and reads what that made of them.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { kernelCacheOf, openMockDriver } from "#lib/backends/tenstorrent/driver/metalium.js";
import { findSfpiTool, requireSdkWithoutCard } from "#lib/backends/tenstorrent/sdk/find.js";
import { ROOT } from "./tools.js";

/**
 * @typedef {import("#lib/backends/tenstorrent/driver/driver.js").Program} Program
 * @typedef {Map<string, string[]>} Listing The instructions of each function of the math thread, by its name.
 */

/** @param {string} elf @returns {Listing} */
function disassemble(elf) {
  const objdump = findSfpiTool(requireSdkWithoutCard(), "objdump");
  const text = execFileSync(objdump, ["-dC", "--no-show-raw-insn", elf], {
    encoding: "utf8",
    maxBuffer: Infinity,
  });
  const listing = new Map();
  let instructions = [];
  for (const line of text.split("\n")) {
    const label = /^\w+ <(.*)>:$/.exec(line)?.[1];
    if (label && !label.startsWith(".L")) {
      instructions = [];
      listing.set(label, instructions);
    }
    const instruction = /^\s*\w+:\s+(.*)/.exec(line)?.[1];
    if (instruction) instructions.push(instruction);
  }
  return listing;
}

/** The SDK keeps each kernel's source beside its binaries. @param {string} cache @param {string} source */
function mathBinaryOf(cache, source) {
  const binaries = readdirSync(cache, { recursive: true, encoding: "utf8" })
    .filter(
      (path) => path.endsWith("chlkc_math.cpp") && readFileSync(join(cache, path), "utf8").includes(source),
    )
    .map((path) => join(cache, dirname(path), "trisc1/trisc1.elf"));
  return binaries.find(existsSync);
}

/** @param {import("#lib/backends/tenstorrent/driver/driver.js").Chip} chip */
export async function openCompiler(chip) {
  const driver = await openMockDriver(chip, join(ROOT, "scripts/sdk-compiler", `${chip}.yaml`));
  return {
    /** Rejects if the program does not compile, or does not fit a core. @type {(program: Program) => Promise<Listing>} */
    async compile(program) {
      await driver.build(program);
      return program.compute
        ? disassemble(mathBinaryOf(kernelCacheOf(driver), program.compute.source))
        : new Map();
    },
    close: () => driver.close(),
  };
}

/** The compiler takes the vector registers in order. L8 and above hold constants. @param {string[]} instructions */
export function registersIn(instructions) {
  const used = instructions.flatMap((instruction) => instruction.match(/(?<=\bL)[0-7]\b/g) ?? []);
  return Math.max(-1, ...used.map(Number)) + 1;
}
