import { existsSync, readFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { availableParallelism } from "node:os";
import { join, resolve } from "node:path";
import { ROOT, run } from "./tools.js";

/**
 * Runs cmake-js, which takes Node's headers from the package node-api-headers and so downloads nothing.
 * @param {"configure" | "build"} action @param {string} folder @param {Record<string, string>} [settings]
 */
export function cmakeJs(action, folder, settings = {}) {
  if (!isConfigured(folder)) rmSync(join(folder, "CMakeCache.txt"), { force: true });
  const script = createRequire(import.meta.url).resolve("cmake-js/bin/cmake-js");
  const definitions = Object.entries(settings).map(([name, value]) => `--CD${name}=${value}`);
  const env = { CMAKE_BUILD_PARALLEL_LEVEL: String(availableParallelism()), ...process.env };
  run(process.execPath, [script, action, "--log-level=warn", "--out", folder, ...definitions], { env });
}

/**
 * cmake-js trusts any cache, even one from an attempt that failed or from a folder that has since moved.
 * @param {string} folder
 */
function isConfigured(folder) {
  const has = (/** @type {string} */ name) => existsSync(join(folder, name));
  if (!has("CMakeCache.txt") || !has("cmake_install.cmake")) return false;
  return readFileSync(join(folder, "CMakeCache.txt"), "utf8").includes(
    `CMAKE_HOME_DIRECTORY:INTERNAL=${resolve(ROOT)}\n`,
  );
}
