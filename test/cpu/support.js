import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { PACKAGE_ROOT } from "#lib/addon/addon.js";
import { TenstileError } from "#lib/support/errors.js";

/** Such a build has no pool: AddressSanitizer holds freed memory back, and maps fresh pages for every tensor. */
export const IS_SANITIZED = "ASAN_OPTIONS" in process.env;

export function sameBytes(a, b) {
  return Buffer.from(a).equals(Buffer.from(b));
}

/** The code of the TenstileError that a promise rejects with, or that a function throws. */
export async function failureOf(attempt) {
  try {
    await (typeof attempt === "function" ? attempt() : attempt);
  } catch (error) {
    if (error instanceof TenstileError) return error.code;
    throw error;
  }
  return "no failure";
}

/** What a new Node prints. It must exit with 0 and write nothing to stderr. */
export async function runNode(args, variables = {}) {
  const options = { cwd: PACKAGE_ROOT, env: { ...process.env, ...variables } };
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args, options).catch((failure) => {
    throw new Error(`${failure.message}\n${failure.stdout}`);
  });
  if (stderr) throw new Error(stderr);
  return stdout.trim();
}

/** Runs a function in a new Node, giving it the package. It can use nothing else from around it. */
export async function runAlone(main, variables) {
  const source = `import("tenstile").then(${main}).then((result) => console.log(JSON.stringify(result)))`;
  return JSON.parse(await runNode(["--expose-gc", "-e", source], variables));
}

/** The tests whose results depend on the instruction set. */
export const KERNEL_TESTS = [
  "instructions",
  "access",
  "reductions",
  "layout",
  "packed-weights",
  "quantized",
  "ordering",
  "convolution",
  "token-weights",
].map((name) => `test/cpu/${name}.test.js`);
