// The same work through tenstile's engine. Unlike llama.cpp's tools, it also chooses each token.
import { readFileSync } from "node:fs";
import { blocksFor } from "../../dist/engine/block-manager.js";
import { openDevice } from "../../dist/index.js";
import { loadGenerator } from "../../dist/models/index.js";

/** @import { Contender } from "./run.js" */

const ROWS_AT_ONCE = 32;
/** As llama.cpp's BF16 rounds its activations. A quantized decoder takes it by default. */
const precision = "medium";

/** @type {(id: string, dtype: string, threads: number) => Promise<Contender & { close(): Promise<void> }>} */
export async function tenstile(id, dtype, threads) {
  const device = await openDevice("cpu", { threads });
  const model = await loadGenerator(id, { device, dtype, precision });
  const { engine, defaults } = model;
  /** A random prompt, so that none comes from the prefix cache. */
  const generate = (/** @type {number} */ length, /** @type {number} */ maxTokens) =>
    engine.generate({
      prompt: Array.from({ length }, () => Math.floor(Math.random() * engine.runner.shape.vocabSize)),
      maxTokens,
      endIds: [],
      sampling: { ...defaults, temperature: 0 },
    });

  return {
    async prefill(tokens) {
      const start = performance.now();
      for await (const _ of generate(tokens, 1));
      return (1000 * tokens) / (performance.now() - start);
    },
    async decode(sequences, promptTokens, tokens) {
      // It is timed from when the last has its first token, until the first has its last.
      const times = await Promise.all(
        Array.from({ length: sequences }, async () => {
          const arrivals = [];
          for await (const _ of generate(promptTokens, tokens + sequences)) arrivals.push(performance.now());
          return arrivals;
        }),
      );
      const start = Math.max(...times.map((arrivals) => arrivals[0]));
      const end = Math.min(...times.map((arrivals) => arrivals.at(-1)));
      return (1000 * sequences * tokens) / (end - start);
    },
    /** As llama-perplexity has it: over the second half of each chunk. */
    async perplexity(path, context, chunks) {
      const all = await model.tokenize(readFileSync(path, "utf8"));
      const blockTable = Array.from({ length: blocksFor(context) }, (_, block) => block + 1);
      engine.scheduler.shrinkTo(0);
      await engine.runner.cache.reserve(blockTable.length);
      const losses = [];
      for (let chunk = 0; chunk < chunks; chunk++) {
        const ids = all.slice(chunk * context, (chunk + 1) * context);
        await engine.runner.run([{ ids: ids.slice(0, context / 2), start: 0, blockTable }], ["likeliest"]);
        for (let first = context / 2; first < context - 1; first += ROWS_AT_ONCE) {
          const some = ids.slice(first, Math.min(first + ROWS_AT_ONCE, context - 1));
          const step = some.map((token, row) => ({ ids: [token], start: first + row, blockTable }));
          const rows = await engine.runner.run(step, Array(step.length).fill("host"));
          for (const [row, logits] of rows.entries()) {
            const next = logits[ids[first + row + 1]];
            losses.push(Math.log(logits.reduce((sum, logit) => sum + Math.exp(logit - next), 0)));
          }
        }
      }
      return Math.exp(losses.reduce((sum, loss) => sum + loss) / losses.length);
    },
    close: () => model.close().then(() => device.close()),
  };
}

/**
 * For the first two turns of two chats, of which the first meets a model that has just loaded: the milliseconds to the first text.
 * @type {(id: string, dtype: string, text: string, tokens: number) => Promise<number[][]>}
 */
export async function firstTokens(id, dtype, text, tokens) {
  const model = await loadGenerator(id, { device: "cpu", dtype });
  const passage = model.tokenizer.decode((await model.tokenize(text)).slice(0, tokens));
  const chats = [];
  // Under another key, a chat has none of the other's prefixes.
  for (const cacheKey of ["first", "second"]) {
    const [messages, turns] = [[], []];
    for (const content of [`${passage}\nSummarize this.`, "And who is the narrator?"]) {
      messages.push({ role: "user", content });
      const start = performance.now();
      const pieces = [];
      for await (const piece of model.generate(messages, { maxTokens: 32, cacheKey }))
        if (pieces.push(piece) === 1) turns.push(performance.now() - start);
      messages.push({ role: "assistant", content: pieces.join("") });
    }
    chats.push(turns);
  }
  await model.close();
  return chats;
}
