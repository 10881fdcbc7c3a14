// Makes a clone ready to run. Each step is quick when there is nothing for it to do.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT, run } from "./tools.js";

/** @param {string} path */
function readJson(path) {
  return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : undefined;
}

/** Optional packages are mostly binaries for other platforms. */
function hasLockedDependencies() {
  const { packages } = readJson(join(ROOT, "package-lock.json"));
  return Object.entries(packages).every(
    ([folder, { version, optional }]) =>
      folder === "" || optional || readJson(join(ROOT, folder, "package.json"))?.version === version,
  );
}

// tsc writes every file again, which would pull dist from under a suite that runs meanwhile.
if (process.env.TENSTILE_SKIP_SETUP) process.exit(0);

if (!hasLockedDependencies())
  run("npm", ["ci", "--ignore-scripts", "--include=dev", "--no-audit", "--no-fund"]);
run(join(ROOT, "node_modules", ".bin", "tsc"), []);
await import("./build-native.js");
await import("./check-ops.js");
