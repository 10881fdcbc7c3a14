// npm run bench:generation -- CHECKOUT [--model ID] [--dtype NAME] [--threads N] [--only WORK] [--write]
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { basename, join } from "node:path";
import { program } from "commander";
import { tableOf, writeFigures } from "../../scripts/figures.js";
import { installMissingPeers } from "../peers.js";
import { describeProcessor } from "../report.js";
import { llamaCpp, versionOf } from "./llama-cpp.js";
import { firstTokens, tenstile } from "./tenstile.js";

/**
 * @typedef {object} Contender The first two give tokens a second.
 * @property {(tokens: number) => number | Promise<number>} prefill
 * @property {(sequences: number, promptTokens: number, tokens: number) => number | Promise<number>} decode
 * @property {(path: string, context: number, chunks: number) => number | Promise<number>} perplexity
 */

const MODELS = ["135M", "360M"].map((size) => `HuggingFaceTB/SmolLM2-${size}-Instruct`);
/** @type {Record<string, (contender: Contender) => number | Promise<number>>} */
const WORKS = {
  "Prefill of 512": (contender) => contender.prefill(512),
  Decode: (contender) => contender.decode(1, 16, 32),
  "8 sequences at once": (contender) => contender.decode(8, 16, 16),
};
const [CONTEXT, CHUNKS] = [512, 8];
/** With the template, about 1,000. */
const CHAT_TOKENS = 965;

program
  .name("npm run bench:generation --")
  .argument(
    "<checkout>",
    "of llama.cpp, with llama-bench, -batched-bench, -perplexity and -quantize in build/bin",
  )
  .option("--model <ids...>", "the models", MODELS)
  .option("--dtype <names...>", "of the weights", ["bf16", "q8", "q4"])
  .option("--threads <counts...>", "the numbers of threads", [...new Set([1, availableParallelism()])])
  .option("--rounds <count>", "the turns that each takes", Number, 3)
  .option("--only <part>", "speed, perplexity or turns")
  .option("--write", "put the figures in docs/performance.md")
  .parse();
const { model: ids, dtype: dtypes, threads: counts, rounds, only, write } = program.opts();
const [checkout] = program.args;
installMissingPeers();
const { mobyDickText } = await import("../texts.js");

/** @type {(threadCounts: unknown[], measure: (contenders: Contender[]) => Promise<string[]>) => Promise<string[][]>} */
async function rowsOf(threadCounts, measure) {
  const rows = [];
  for (const id of ids)
    for (const dtype of dtypes)
      for (const threads of threadCounts.map(Number)) {
        const ours = await tenstile(id, dtype, threads);
        const cells = await measure([ours, await llamaCpp(checkout, id, dtype, threads)]);
        await ours.close();
        rows.push([basename(id), dtype, ...(threadCounts.length > 1 ? [`${threads}`] : []), ...cells]);
        console.error(rows.at(-1).join(" | "));
      }
  return rows;
}

/** They take turns, and each one's best counts. @type {(contenders: Contender[]) => Promise<string[]>} */
async function rates(contenders) {
  const cells = [];
  for (const work of Object.values(WORKS)) {
    const best = [0, 0];
    // It plans each size of step once, and llama.cpp's tools warm up by themselves.
    await work(contenders[0]);
    for (let round = 0; round < rounds; round++)
      for (const [index, contender] of contenders.entries())
        best[index] = Math.max(best[index], await work(contender));
    cells.push(
      `${best.map((rate) => rate.toFixed(rate < 100 ? 1 : 0)).join(" : ")} (${(best[0] / best[1]).toFixed(2)}x)`,
    );
  }
  return cells;
}

async function speed() {
  const head = ["Model", "dtype", ...(counts.length > 1 ? ["Threads"] : []), ...Object.keys(WORKS)];
  return `${describeProcessor()} llama.cpp ${versionOf(checkout)}.\n\n${tableOf([head, ...(await rowsOf(counts, rates))])}`;
}

async function perplexity() {
  const folder = mkdtempSync(join(tmpdir(), "tenstile-bench-"));
  const path = join(folder, "text");
  writeFileSync(path, mobyDickText());
  const rows = await rowsOf([availableParallelism()], async (contenders) => {
    const cells = [];
    for (const contender of contenders)
      cells.push((await contender.perplexity(path, CONTEXT, CHUNKS)).toFixed(3));
    return cells;
  }).finally(() => rmSync(folder, { recursive: true }));
  return tableOf([["Model", "dtype", "tenstile", "llama.cpp"], ...rows]);
}

async function turns() {
  const rows = [];
  for (const id of ids)
    for (const dtype of dtypes) {
      const chats = await firstTokens(id, dtype, mobyDickText(), CHAT_TOKENS);
      const cells = chats.map(
        ([first, second]) => `${first.toFixed(0)} : ${second.toFixed(0)} (${(first / second).toFixed(1)}x)`,
      );
      rows.push([basename(id), dtype, ...cells]);
    }
  return tableOf([["Model", "dtype", "Just loaded", "A later chat"], ...rows]);
}

for (const [part, measure] of Object.entries({ speed, perplexity, turns }).filter(
  ([name]) => !only || name === only,
)) {
  const figures = await measure();
  console.log(figures);
  if (write) writeFigures("performance.md", `npm run bench:generation, ${part}`, figures);
}
