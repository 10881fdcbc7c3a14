// Runs the manual's shell examples as a user would type them, in a project that has the package's command.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { scratchFolder } from "../models/tiny.js";
import { CLI } from "./process.js";

export const SERVER_URL = "http://127.0.0.1:8080";

/** .ci/run has a step for each of these, or for the suite that holds it. */
const RUN_BY_OTHER_STEPS = [
  /^npm (start|test|pack)\b/,
  /^(npx tenstile|tenstile|npm run) sdk\b/,
  /^TENSTILE_TEST_DEVICES=simulator:/,
];
/** These rewrite the manual's figures. */
const NEVER_RUN = [/npm run (accuracy|bench)\b/];
const TTSIM_EXAMPLE = "TENSTILE_TTSIM=/path/to/ttsim ";

let project;

function inProject() {
  if (!project) {
    project = scratchFolder();
    chmodSync(CLI, 0o755);
    mkdirSync(join(project, "node_modules/.bin"), { recursive: true });
    symlinkSync(CLI, join(project, "node_modules/.bin/tenstile"));
    writeFileSync(join(project, "package.json"), "{}");
    writeFileSync(join(project, "texts.txt"), "A first text\nA second\n");
  }
  const PATH = join(project, "node_modules/.bin") + delimiter + process.env.PATH;
  // npx must never turn to a registry for the name.
  return { cwd: project, env: { ...process.env, PATH, npm_config_offline: "true" } };
}

export function runsHere(line) {
  if ([...RUN_BY_OTHER_STEPS, ...NEVER_RUN].some((pattern) => pattern.test(line))) return false;
  return !line.startsWith(TTSIM_EXAMPLE) || Boolean(process.env.TENSTILE_TTSIM);
}

/** Starts the server of an example on a free port, and gives `use` its address. */
export async function withServer(line, use) {
  const flags = /tenstile serve ([^#]*)/.exec(line)[1].trim().split(" ");
  const server = spawn("tenstile", ["serve", ...flags, "--port", "0", "--json"], {
    ...inProject(),
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exit = once(server, "exit");
  try {
    const failure = exit.then(([code]) => Promise.reject(new Error(`The server exited with ${code}`)));
    const [ready] = await Promise.race([once(createInterface(server.stdout), "line"), failure]);
    return await use(JSON.parse(ready).url);
  } finally {
    server.kill();
    await exit;
  }
}

/** Rejects if a line fails. Those after one that starts a server are its clients. */
export async function runLines([line, ...rest], url = SERVER_URL) {
  if (line === undefined) return;
  if (line.includes("tenstile serve")) return withServer(line, (address) => runLines(rest, address));
  const command = line.replace(TTSIM_EXAMPLE, "").replace(SERVER_URL, url).replace(/^curl/, "curl --fail");
  await promisify(execFile)("bash", ["-o", "pipefail", "-c", command], inProject());
  await runLines(rest, url);
}
