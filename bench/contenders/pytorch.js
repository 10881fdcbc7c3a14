import { spawn, spawnSync } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const SCRIPT = fileURLToPath(new URL("pytorch.py", import.meta.url));
const IS_INSTALLED =
  "from importlib.util import find_spec; assert find_spec('torch') and find_spec('transformers')";

/**
 * Greedy decoding in a Python process. No contender, if `python3` lacks torch or transformers.
 * @type {(id: string, prompt: string, tokens: number, threads: number) => import("../measure.js").Contender[]}
 */
export function pytorch(id, prompt, tokens, threads) {
  if (spawnSync("python3", ["-c", IS_INSTALLED]).status !== 0) {
    console.error("PyTorch is left out: python3 lacks torch or transformers");
    return [];
  }
  const python = spawn("python3", [SCRIPT, id, `${tokens}`, `${threads}`], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  const answers = createInterface({ input: python.stdout })[Symbol.asyncIterator]();
  async function run() {
    python.stdin.write(`${JSON.stringify(prompt)}\n`);
    return JSON.parse((await answers.next()).value);
  }
  return [{ name: "PyTorch", run }];
}
