import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const CLI = fileURLToPath(import.meta.resolve("#lib/cli/main.js"));

/** Runs Node in the package's folder, where "tenstile" can be imported by name. */
export function runNode(args, env = {}, cwd = ROOT) {
  return new Promise((resolve) => {
    const options = { cwd, env: { ...process.env, ...env }, timeout: 600_000 };
    execFile(process.execPath, args, options, (error, stdout, stderr) => {
      resolve({ status: error ? (error.code ?? error.signal) : 0, stdout, stderr });
    });
  });
}

export function runScript(source, env) {
  return runNode(["--input-type=module", "--eval", `import * as tt from "tenstile";\n${source}`], env);
}
