// What the build scripts share.
import { execFile, spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const ROOT = fileURLToPath(new URL("..", import.meta.url));

/** @param {string} message @returns {never} */
export function fail(message) {
  console.error(message);
  process.exit(1);
}

/** @param {string} command */
export function isInstalled(command) {
  return spawnSync(command, ["--version"], { stdio: "ignore" }).status === 0;
}

/**
 * Runs a command in the package's folder, and ends this process if it fails.
 * @param {string} command @param {string[]} args @param {import("node:child_process").SpawnSyncOptions} [options]
 */
export function run(command, args, options) {
  const { status, error } = spawnSync(command, args, { cwd: ROOT, stdio: "inherit", ...options });
  if (error) fail(`Cannot run ${command}: ${error.message}`);
  if (status !== 0) process.exit(status ?? 1);
}

/**
 * Runs commands side by side, one on each core. If any fail, it shows what they said and ends this process.
 * @param {string[][]} commands
 */
export async function runAll(commands) {
  const waiting = commands.values();
  const failures = [];
  const work = async () => {
    for (const [command, ...args] of waiting) {
      const running = promisify(execFile)(command, args, { cwd: ROOT, maxBuffer: Infinity });
      await running.catch(({ stdout, message }) => failures.push(stdout || message));
    }
  };
  await Promise.all(Array.from({ length: availableParallelism() }, work));
  if (failures.length > 0) fail(failures.join("\n"));
}

/**
 * The matching files under some of the package's folders, as paths from its root.
 * @param {string[]} folders @param {RegExp} pattern
 */
export function filesIn(folders, pattern) {
  const list = (/** @type {string} */ folder) =>
    readdirSync(join(ROOT, folder), { recursive: true, encoding: "utf8" }).map((name) => join(folder, name));
  return folders
    .flatMap(list)
    .filter((path) => pattern.test(path))
    .sort();
}
