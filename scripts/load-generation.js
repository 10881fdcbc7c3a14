// 64 clients for ten minutes against `tenstile serve` with a small KV cache. A third of them hang up early. Every answer
// must be what the library gives alone, memory must be flat, and no block may stay held. Usage: [seconds]
import { setTimeout as sleep } from "node:timers/promises";
import OpenAI from "openai";
import { loadGenerator } from "tenstile/models";
import { textOf } from "../test/models/recorded.js";
import { serve } from "../test/server/support.js";
import { isFlat, watchMemory } from "./load/memory.js";

const [MODEL, DTYPE] = ["HuggingFaceTB/SmolLM2-135M-Instruct", "q4"];
const [CLIENTS, SECONDS] = [64, Number(process.argv[2] ?? 600)];
/** 32 blocks, where 32 of these generations would need over 100. */
const CACHE_BYTES = 50e6;
const TOPICS = ["the sea", "a cat", "bread", "Paris", "winter", "trains", "the moon", "music"];
const SCHEMA = {
  type: "object",
  properties: { word: { type: "string", maxLength: 20 } },
  required: ["word"],
};

/** They share prefixes of several lengths, and differ in their sampling. */
const CASES = Array.from({ length: 48 }, (_, i) => ({
  messages: [
    { role: "system", content: "You answer briefly, and in plain words. ".repeat(1 + 4 * (i % 3)) },
    { role: "user", content: `Tell me about ${TOPICS[i % TOPICS.length]}.` },
  ],
  options: {
    maxTokens: 10 + (i % 5) * 12,
    temperature: i % 2,
    seed: i,
    schema: i % 7 === 0 ? SCHEMA : undefined,
  },
}));

async function answersAlone() {
  const model = await loadGenerator(MODEL, { device: "cpu", dtype: DTYPE });
  const answers = [];
  for (const [i, { messages, options }] of CASES.entries())
    answers.push(await textOf(model.generate(messages, { ...options, cacheKey: `${i}` })));
  await model.close();
  return answers;
}

/** Gives the text so far, and whether it is whole. It hangs up after so many chunks, or with 0 while it waits. */
async function ask(openai, { messages, options: { maxTokens, temperature, seed, schema } }, chunks) {
  const response_format = schema && { type: "json_schema", json_schema: { name: "a", schema } };
  const request = {
    model: MODEL,
    messages,
    max_tokens: maxTokens,
    temperature,
    seed,
    response_format,
    stream: true,
  };
  const signal = chunks === 0 ? AbortSignal.timeout(500) : undefined;
  let [text, count, isWhole] = ["", 0, false];
  try {
    for await (const { choices } of await openai.chat.completions.create(request, { signal })) {
      text += choices[0].delta.content;
      isWhole = choices[0].finish_reason !== null;
      if (++count === chunks) break;
    }
  } catch (error) {
    if (!signal?.aborted) throw error;
  }
  return { text, isWhole };
}

const wanted = await answersAlone();
const server = await serve(["--model", MODEL, "--dtype", DTYPE, "--cache-bytes", `${CACHE_BYTES}`]);
try {
  const openai = new OpenAI({ baseURL: `${server.url}/v1`, apiKey: "none", maxRetries: 0 });
  const end = Date.now() + 1000 * SECONDS;
  const counts = { right: 0, dropped: 0, wrong: 0 };
  async function runClient(client) {
    for (let turn = client; Date.now() < end; turn++) {
      const index = (5 * turn + 11 * client) % CASES.length;
      const chunks = turn % 3 === 0 ? turn % 8 : Infinity;
      const { text, isWhole } = await ask(openai, CASES[index], chunks);
      if (isWhole ? text !== wanted[index] : chunks === Infinity || !wanted[index].startsWith(text))
        counts.wrong++;
      else counts[isWhole ? "right" : "dropped"]++;
    }
  }
  const [memory] = await Promise.all([
    watchMemory(end, server),
    ...Array.from({ length: CLIENTS }, (_, client) => runClient(client)),
  ]);
  // The gauges are those of the last probe.
  await sleep(5000);
  const names = [
    "kv_blocks_used",
    "kv_blocks_cached",
    "kv_blocks_limit",
    "cached_tokens_total",
    "input_tokens_total",
  ];
  const [used, cached, limit, reused, input] = await Promise.all(
    names.map((name) => server.metric(`tenstile_${name}`)),
  );
  console.log(
    `${CLIENTS} clients for ${SECONDS} s: ${counts.right} right, ${counts.dropped} hung up, ${counts.wrong} wrong`,
  );
  console.log(
    `Blocks at the end: ${used} held, ${cached} cached, of ${limit}. ${reused} of ${input} prompt tokens were reused`,
  );
  console.log(`Resident memory by quarter: ${memory.join(", ")} MB`);
  if (counts.wrong > 0 || counts.right === 0 || used > 0 || !isFlat(memory)) process.exitCode = 1;
} finally {
  await server.stop();
}
