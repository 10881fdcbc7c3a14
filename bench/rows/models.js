// Whole models: embedding beside transformers.js, and decoding beside the memory's speed and PyTorch.
import { readFileSync } from "node:fs";
import { openDevice } from "../../dist/index.js";
import { loadEmbedder, loadGenerator } from "../../dist/models/index.js";
import { memoryReader } from "../contenders/memory.js";
import { pytorch } from "../contenders/pytorch.js";
import { transformersJs } from "../contenders/transformers.js";
import { mobyDickText } from "../texts.js";

/** @import { Row } from "../measure.js" */

const MINILM = "sentence-transformers/all-MiniLM-L6-v2";
const MINILM_IN_ONNX = "Xenova/all-MiniLM-L6-v2";
const DISTILGPT2 = "distilbert/distilgpt2";
const SENTENCE = "A cat sleeps on the warm stairs.";
const BATCH = 32;
const NEW_TOKENS = 32;
/** Longer sentences could pass 256 tokens, where the two libraries cut them differently. */
const LONGEST_SENTENCE = 600;
/** The table of positions is the one weight that a step does not read whole. */
const UNREAD_BYTES = 1024 * 768 * Float32Array.BYTES_PER_ELEMENT;

/** @type {(count: number) => string[]} */
function sentences(count) {
  const text = mobyDickText();
  const all = Array.from(new Intl.Segmenter("en", { granularity: "sentence" }).segment(text), ({ segment }) =>
    segment.trim(),
  );
  return all.filter(({ length }) => length <= LONGEST_SENTENCE).slice(0, count);
}

/** @type {(texts: string[], embed: (batch: string[]) => Promise<Float32Array[]>) => Promise<Float32Array[]>} */
async function inBatches(texts, embed) {
  const vectors = [];
  for (let start = 0; start < texts.length; start += BATCH)
    vectors.push(...(await embed(texts.slice(start, start + BATCH))));
  return vectors;
}

/** @type {(expected: Float32Array[], least: number) => (vectors: Float32Array[]) => void} */
const cosineCheck = (expected, least) => (vectors) => {
  for (const [index, exact] of expected.entries()) {
    const cosine = exact.reduce((sum, x, i) => sum + x * vectors[index][i], 0);
    if (!(Math.abs(cosine - 1) <= 1 - least)) throw new Error(`Text ${index} has cosine ${cosine}`);
  }
};

/** @type {(device: string) => number} */
const usualCosine = (device) => (device === "cpu" ? 1 - 1e-5 : 1 - 1e-3);
/** Beside f32. */
const Q8_COSINES = { ours: 0.995, theirs: 0.9 };

/** @type {(name: string, textsOf: () => string[], dtype?: "q8") => Row} */
const embedding = (name, textsOf, dtype) => ({
  name,
  async prepare({ device, threads }) {
    const texts = textsOf();
    const model = await loadEmbedder(MINILM, { device: await openDevice(device, { threads }), dtype });
    const exact = await transformersJs(MINILM_IN_ONNX, threads, "fp32");
    const peer = dtype ? await transformersJs(MINILM_IN_ONNX, threads, dtype) : exact;
    const expected = await inBatches(texts, exact);
    const contenders = [
      { name: "tenstile", run: () => inBatches(texts, (batch) => model.embed(batch)) },
      {
        name: "transformers.js",
        run: () => inBatches(texts, peer),
        check: dtype && cosineCheck(expected, Q8_COSINES.theirs),
      },
    ];
    return { contenders, check: cosineCheck(expected, dtype ? Q8_COSINES.ours : usualCosine(device)) };
  },
});

const sorted = () => sentences(512).sort((a, b) => a.length - b.length);

export const EMBEDDING_ROWS = [
  embedding("MiniLM, 512 sentences", () => sentences(512)),
  embedding("MiniLM, 512 sorted by length", sorted),
  embedding("MiniLM, one sentence", () => [SENTENCE]),
  embedding("MiniLM in q8, 512 sorted by length", sorted, "q8"),
];

/** @type {Row} */
export const MODEL_SCALING_ROW = {
  name: "MiniLM, from 64 sentences",
  async prepare({ device, threads, scale }) {
    const model = await loadEmbedder(MINILM, { device: await openDevice(device, { threads }) });
    const distinct = sentences(64);
    const expected = await inBatches(distinct, (batch) => model.embed(batch));
    const texts = Array(scale).fill(distinct).flat();
    const check = cosineCheck(Array(scale).fill(expected).flat(), usualCosine(device));
    return { contenders: [{ name: "tenstile", run: () => model.embed(texts) }], check };
  },
};

/** @type {(pieces: AsyncIterable<string>) => Promise<string>} */
async function joined(pieces) {
  let text = "";
  for await (const piece of pieces) text += piece;
  return text;
}

/** @type {Row[]} */
export const DECODING_ROWS = [
  {
    name: `distilgpt2, ${NEW_TOKENS} tokens`,
    async prepare({ device: name, threads }) {
      const record = new URL("../../test/fixtures/models/distilgpt2.json", import.meta.url);
      const [{ prompt, text }] = JSON.parse(readFileSync(record, "utf8")).continuations;
      const device = await openDevice(name, { threads });
      const model = await loadGenerator(DISTILGPT2, { device });
      const contenders = [
        { name: "tenstile", run: () => joined(model.generate(prompt, { maxTokens: NEW_TOKENS })) },
        memoryReader(device.stats().liveBytes - UNREAD_BYTES, NEW_TOKENS, threads),
        ...pytorch(DISTILGPT2, prompt, NEW_TOKENS, threads),
      ];
      function check(result) {
        // With bf16 weights a close call between two tokens may go the other way.
        const length = name === "cpu" ? Infinity : 4;
        if (result.slice(0, length) !== text.slice(0, length))
          throw new Error(`It wrote ${JSON.stringify(result)}`);
      }
      return { contenders, check };
    },
  },
];
