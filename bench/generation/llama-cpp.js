// llama.cpp's own tools, from a checkout that has been built.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, renameSync } from "node:fs";
import { basename, join } from "node:path";
import { openModel } from "../../dist/models/load.js";

/** @import { Contender } from "./run.js" */

const TYPES = { bf16: "BF16", q8: "Q8_0", q4: "Q4_0" };

/** Gives stdout and stderr. @type {(checkout: string, tool: string, ...args: unknown[]) => string} */
function run(checkout, tool, ...args) {
  const options = /** @type {const} */ ({ encoding: "utf8", maxBuffer: 2 ** 26 });
  const { status, stdout, stderr, error } = spawnSync(
    join(checkout, "build/bin", tool),
    args.map(String),
    options,
  );
  if (status !== 0) throw error ?? new Error(`${tool} failed:\n${stderr}`);
  return `${stdout}\n${stderr}`;
}

/** Made once, and kept in the checkout. @type {(checkout: string, id: string, dtype: string) => Promise<string>} */
async function ggufOf(checkout, id, dtype) {
  const path = join(checkout, "build/gguf", `${basename(id)}-${TYPES[dtype]}.gguf`);
  if (existsSync(path)) return path;
  mkdirSync(join(path, ".."), { recursive: true });
  const partial = `${path}.partial`;
  if (dtype === "bf16") {
    const args = [(await openModel(id)).folder, "--outtype", "bf16", "--outfile", partial];
    execFileSync("python3", [join(checkout, "convert_hf_to_gguf.py"), ...args], { stdio: "pipe" });
  } else run(checkout, "llama-quantize", await ggufOf(checkout, id, "bf16"), partial, TYPES[dtype]);
  renameSync(partial, path);
  return path;
}

/** @type {(checkout: string) => string} */
export const versionOf = (checkout) =>
  execFileSync("git", ["log", "-1", "--format=%h"], { cwd: checkout, encoding: "utf8" }).trim();

/** @type {(checkout: string, id: string, dtype: string, threads: number) => Promise<Contender>} */
export async function llamaCpp(checkout, id, dtype, threads) {
  const model = ["-m", await ggufOf(checkout, id, dtype), "-t", threads];
  const json = (/** @type {string} */ output) => JSON.parse(output.match(/^\{.*\}$/m)[0]);
  // Flash attention is quicker at some of these and slower at others.
  const quickest = (/** @type {(flash: unknown[]) => number} */ rate) =>
    Math.max(...["on", "off"].map((choice) => rate(["-fa", choice])));
  const bench = (/** @type {unknown[]} */ ...work) =>
    quickest(
      (flash) =>
        json(run(checkout, "llama-bench", ...model, ...flash, ...work, "-r", 1, "-o", "jsonl")).avg_ts,
    );
  return {
    prefill: (tokens) => bench("-p", tokens, "-n", 0, "--no-warmup"),
    decode(sequences, promptTokens, tokens) {
      if (sequences === 1) return bench("-p", 0, "-d", promptTokens, "-n", tokens);
      const work = ["-c", 2048, "-npl", sequences, "-npp", promptTokens, "-ntg", tokens];
      return quickest(
        (flash) =>
          json(run(checkout, "llama-batched-bench", ...model, ...flash, ...work, "--output-format", "jsonl"))
            .speed_tg,
      );
    },
    perplexity(path, context, chunks) {
      const output = run(
        checkout,
        "llama-perplexity",
        ...model,
        "-f",
        path,
        "-c",
        context,
        "--chunks",
        chunks,
      );
      return Number(/Final estimate: PPL = ([\d.]+)/.exec(output)[1]);
    },
  };
}
