// What is modelled. Each `prepare` gives a function that asks for one step, and computes nothing.
import { BlockManager } from "../../dist/engine/block-manager.js";
import { DecoderRunner } from "../../dist/engine/decoder-runner.js";
import { EncoderRunner } from "../../dist/engine/encoder-runner.js";
import { POOLINGS } from "../../dist/nn/pooling.js";
import { bert, build, llama } from "./networks.js";

/** @typedef {import("../../dist/index.js").Device} Device */
/** @typedef {(device: Device) => Promise<() => import("../../dist/index.js").Tensor>} Prepare */

/** @type {(count: number) => number[]} */
const tokens = (count) => new Array(count).fill(1);

/** @type {(network: import("./networks.js").Network, sequences: number, length: number) => Prepare} */
const encoding = (shapes, sequences, length) => async (device) => {
  const {
    spec,
    stages: [stage],
  } = await build(shapes, [device]);
  const network = { ...stage.network, heads: { task: { pool: POOLINGS.mean } } };
  const runner = new EncoderRunner(spec, [{ ...stage, network }]);
  return () => runner.launch(new Array(sequences).fill({ ids: tokens(length) }), "task");
};

/** Each sequence decodes the last token of its context, which attends to all of it. @param {DecoderRunner} runner */
export async function lastStepOf(runner, sequences, context) {
  const blocks = new BlockManager(runner.cache.limit);
  const step = Array.from({ length: sequences }, () => ({ ids: [1], start: context - 1, blockTable: [] }));
  for (const { blockTable } of step) blocks.extend(blockTable, context);
  await runner.cache.reserve(blocks.highest);
  return step;
}

/**
 * @type {(network: import("./networks.js").Network, sequences: number, context: number, choice?: import("../../dist/engine/sampling.js").Choice) => Prepare}
 */
const decoding =
  (shapes, sequences, context, choice = "likeliest") =>
  async (device) => {
    const { spec, stages } = await build(shapes, [device], "bfp8_b", true);
    const runner = new DecoderRunner(spec, stages);
    const step = await lastStepOf(runner, sequences, context);
    const choices = step.map(() => choice);
    return () => {
      const { tokens: next, logits } = runner.launch(step, choices);
      logits?.dispose();
      return next;
    };
  };

/** As Llama 3.2's generation_config.json asks. */
const SAMPLED = { temperature: 0.6, topK: 50, topP: 0.9, minP: 0, fraction: 0.5 };

/** `published` is TT-NN's time on an n150, in ms. @type {{ name: string, published?: number, prepare: Prepare }[]} */
export const WORKS = [
  { name: "BERT-base, 8 x 384", published: 18.5, prepare: encoding(bert(768, 12), 8, 384) },
  { name: "MiniLM, 16 tokens", prepare: encoding(bert(384, 6), 1, 16) },
  {
    name: "Llama 3.2 1B in bfp8_b, a step at context 1,024",
    published: 11.8,
    prepare: decoding(llama(16), 1, 1024),
  },
  { name: "The same, sampled", prepare: decoding(llama(16), 1, 1024, SAMPLED) },
  { name: "The same, 32 sequences at context 128", published: 12.4, prepare: decoding(llama(16), 32, 128) },
  { name: "The same, 32 sequences, sampled", prepare: decoding(llama(16), 32, 128, SAMPLED) },
];
