// Published models with their real shapes, built by their own families. Their weights are zeros.

import { Config } from "../../dist/hub/config.js";
import { familyOf } from "../../dist/models/registry.js";
import { buildStage, splitAmong } from "../../dist/models/split.js";
import { Weights } from "../../dist/nn/weights.js";

/** @typedef {[name: string, ...shape: number[]]} Parameter */
/** @typedef {{ config: object, parameters: Parameter[] }} Network */

/** @type {(name: string, count: number, layer: Parameter[]) => Parameter[]} */
const layers = (name, count, layer) =>
  Array.from({ length: count }, (_, index) =>
    layer.map(([own, ...shape]) => [`${name}.${index}.${own}`, ...shape]),
  ).flat();

/** @type {(name: string, outputs: number, ...inputs: number[]) => Parameter[]} */
const withBias = (name, outputs, ...inputs) => [
  [`${name}.weight`, outputs, ...inputs],
  [`${name}.bias`, outputs],
];

/** @type {(width: number, count: number) => Network} */
export function bert(width, count) {
  const [inner, vocabulary, positions] = [4 * width, 30_522, 512];
  return {
    config: {
      model_type: "bert",
      hidden_size: width,
      intermediate_size: inner,
      num_hidden_layers: count,
      num_attention_heads: 12,
      vocab_size: vocabulary,
      max_position_embeddings: positions,
    },
    parameters: [
      ["embeddings.word_embeddings.weight", vocabulary, width],
      ["embeddings.position_embeddings.weight", positions, width],
      ["embeddings.token_type_embeddings.weight", 2, width],
      ...withBias("embeddings.LayerNorm", width),
      ...layers("encoder.layer", count, [
        ...["self.query", "self.key", "self.value", "output.dense"].flatMap((name) =>
          withBias(`attention.${name}`, width, width),
        ),
        ...withBias("attention.output.LayerNorm", width),
        ...withBias("intermediate.dense", inner, width),
        ...withBias("output.dense", width, inner),
        ...withBias("output.LayerNorm", width),
      ]),
    ],
  };
}

/** Llama 3.2 1B has 16 layers. @type {(count: number) => Network} */
export function llama(count) {
  const [width, inner, keyWidth, vocabulary] = [2048, 8192, 512, 128_256];
  return {
    config: {
      model_type: "llama",
      hidden_size: width,
      intermediate_size: inner,
      num_hidden_layers: count,
      num_attention_heads: 32,
      num_key_value_heads: 8,
      vocab_size: vocabulary,
      max_position_embeddings: 131_072,
      tie_word_embeddings: true,
    },
    parameters: [
      ["embed_tokens.weight", vocabulary, width],
      ["norm.weight", width],
      ...layers("layers", count, [
        ["input_layernorm.weight", width],
        ["self_attn.q_proj.weight", width, width],
        ["self_attn.k_proj.weight", keyWidth, width],
        ["self_attn.v_proj.weight", keyWidth, width],
        ["self_attn.o_proj.weight", width, width],
        ["post_attention_layernorm.weight", width],
        ["mlp.gate_proj.weight", inner, width],
        ["mlp.up_proj.weight", inner, width],
        ["mlp.down_proj.weight", width, inner],
      ]),
    ],
  };
}

/** @type {(width: number, inner: number, count: number, heads: number) => { config: object }} */
const untiedLlama = (width, inner, count, heads) => ({
  config: {
    ...llama(count).config,
    hidden_size: width,
    intermediate_size: inner,
    num_attention_heads: heads,
    tie_word_embeddings: false,
  },
});
export const LLAMA_8B = untiedLlama(4096, 14_336, 32, 32);
export const LLAMA_70B = untiedLlama(8192, 28_672, 80, 64);

/**
 * Gives what config.json says, each Wormhole's share, and the stages, whose weights are on their devices.
 * @param {{ config: object }} network @param {import("../../dist/index.js").Device[]} devices
 */
export async function build({ config: values }, devices, dtype, isReadBound = false) {
  const config = new Config(values.model_type, values);
  const spec = (await familyOf(config)).read(config);
  const shares = await splitAmong(
    devices.map(() => "emulator:wormhole"),
    values.model_type,
    spec.build,
    dtype,
  );
  const stages = [];
  for (const [place, device] of devices.entries()) {
    const weights = Weights.of(values.model_type, undefined, { device, dtype, isReadBound });
    const { stage, tensors } = await buildStage(weights, spec.build, shares[place]);
    for (const tensor of tensors) await tensor.eval();
    stages.push(stage);
  }
  return { spec, shares, stages };
}
