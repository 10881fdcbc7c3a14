import type { Tensor } from "../../index.js";
import type { Config } from "../files/config.js";
import type { Weights } from "../files/weights.js";
import {
  attendWithCache,
  buildEnds,
  type Decoder,
  type DecoderSpec,
  type LayerCache,
  type Step,
} from "./decoder.js";
import { ACTIVATIONS, eachLayer, type Layer, linear, rowsOf, splitHeads } from "./layers.js";
import { readRotation } from "./rotation.js";

type Block = (x: Tensor, cache: LayerCache, step: Step, rotate: Layer) => Tensor;

export function llama(config: Config): DecoderSpec {
  const vocabulary = config.count("vocab_size");
  const width = config.count("hidden_size");
  const innerWidth = config.count("intermediate_size");
  const layers = config.count("num_hidden_layers");
  const heads = config.divisorOf(width, "num_attention_heads");
  const keyHeads = config.divisorOf(heads, "num_key_value_heads", heads);
  const depth = config.count("head_dim", width / heads);
  const positions = config.count("max_position_embeddings");
  const epsilon = config.positive("rms_norm_eps", 1e-6);
  const activation = config.entry("hidden_act", ACTIVATIONS, "silu");
  const hasAttentionBias = config.flag("attention_bias", false);
  const hasMixingBias = config.flag("mlp_bias", false);
  const isTied = config.flag("tie_word_embeddings", false);
  const buildRotation = readRotation(config, depth);

  function rmsNorm(weights: Weights, name: string): Layer {
    const weight = weights.take(`${name}.weight`, [width]);
    return (x) => x.rmsNorm({ weight, epsilon });
  }

  function buildBlock(weights: Weights, prefix: string): Block {
    const projections = {
      [`${prefix}.self_attn.q_proj`]: heads * depth,
      [`${prefix}.self_attn.k_proj`]: keyHeads * depth,
      [`${prefix}.self_attn.v_proj`]: keyHeads * depth,
    };
    const beforeAttention = rmsNorm(weights, `${prefix}.input_layernorm`);
    const project = linear(weights, width, projections, hasAttentionBias);
    const combine = linear(
      weights,
      heads * depth,
      { [`${prefix}.self_attn.o_proj`]: width },
      hasAttentionBias,
    );
    const beforeMixing = rmsNorm(weights, `${prefix}.post_attention_layernorm`);
    const gate = linear(weights, width, { [`${prefix}.mlp.gate_proj`]: innerWidth }, hasMixingBias);
    const up = linear(weights, width, { [`${prefix}.mlp.up_proj`]: innerWidth }, hasMixingBias);
    const down = linear(weights, innerWidth, { [`${prefix}.mlp.down_proj`]: width }, hasMixingBias);
    return (x, cache, step, rotate) => {
      const [q, k, v] = splitHeads(project(beforeAttention(x)), heads, keyHeads);
      const attended = combine(attendWithCache([rotate(q), rotate(k), v], cache, step)).add(x);
      const normalized = beforeMixing(attended);
      return down(activation(gate(normalized)).mul(up(normalized))).add(attended);
    };
  }

  async function build(weights: Weights): Promise<Decoder> {
    weights.rename(/^model\./, "");
    const { words, head } = await buildEnds(weights, "embed_tokens.weight", [vocabulary, width], isTied);
    const blocks = eachLayer(layers, (index) => buildBlock(weights, `layers.${index}`));
    const normalize = rmsNorm(weights, "norm");
    const rotationAt = buildRotation(weights);
    // Older files also hold each layer's frequencies.
    weights.refuseUnused(/^layers\.\d+\.(?!self_attn\.rotary_emb\.inv_freq$)/);
    return (step, cache) => {
      const rotate = rotationAt(step.positions);
      const states = blocks.reduce(
        (x, block, index) => block(x, cache[index], step, rotate),
        rowsOf(words, step.ids),
      );
      return head(normalize(states.slice([-1])));
    };
  }

  return { vocabulary, layers, keyHeads, depth, positions, build };
}
