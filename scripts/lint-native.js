// Checks the host's C++ with clang-format and clang-tidy.
// The worker in native/metalium is only checked for format, since it does not compile without the SDK.
import { execFile } from "node:child_process";
import { readFileSync, statSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { cmakeJs } from "./cmake.js";
import { fail, filesIn, isInstalled, ROOT, run } from "./tools.js";

const FOLDER = join(ROOT, "build", "lint");

/** Other versions format and warn a little differently. @param {string} name */
function findTool(name) {
  return [`${name}-19`, name].find(isInstalled) ?? fail(`Install ${name}, version 19 if you can.`);
}

/** The largest come first, so that no core is left waiting at the end. @returns {string[]} */
function compiledFiles() {
  cmakeJs("configure", FOLDER, { TENSTILE_BUILD_ISA: process.arch === "x64" ? "avx2" : "baseline" });
  const commands = JSON.parse(readFileSync(join(FOLDER, "compile_commands.json"), "utf8"));
  return commands.map(({ file }) => file).sort((a, b) => statSync(b).size - statSync(a).size);
}

/** @param {string} tidy @param {string[]} queue */
async function tidyAll(tidy, queue) {
  for (let file = queue.shift(); file; file = queue.shift()) {
    await promisify(execFile)(tidy, ["-p", FOLDER, "--quiet", file], { maxBuffer: Infinity }).catch(
      (failure) => {
        console.error(failure.stdout || failure.message);
        process.exitCode = 1;
      },
    );
  }
}

run(findTool("clang-format"), ["--dry-run", "--Werror", ...filesIn(["native", "test"], /\.(h|hpp|cpp)$/)]);
const [tidy, queue] = [findTool("clang-tidy"), compiledFiles()];
await Promise.all(Array.from({ length: availableParallelism() }, () => tidyAll(tidy, queue)));
