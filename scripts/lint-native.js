// Checks the host's C++ with clang-format and clang-tidy.
// The worker in native/metalium is only checked for format, since it does not compile without the SDK.
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { cmakeJs } from "./cmake.js";
import { fail, filesIn, isInstalled, ROOT, run, runAll } from "./tools.js";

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

run(findTool("clang-format"), [
  "--dry-run",
  "--Werror",
  ...filesIn(["native", "scripts", "test"], /\.(h|hpp|cpp)$/),
]);
const tidy = findTool("clang-tidy");
await runAll(compiledFiles().map((file) => [tidy, "-p", FOLDER, "--quiet", file]));
