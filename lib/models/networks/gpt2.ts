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
import { ACTIVATIONS, eachLayer, type Layer, layerNorm, MATRIX_UNIT, rowsOf, splitHeads } from "./layers.js";

export function gpt2(config: Config): DecoderSpec {
  config.requireDefaults({
    scale_attn_weights: true,
    scale_attn_by_inverse_layer_idx: false,
    add_cross_attention: false,
  });
  const vocabulary = config.count("vocab_size");
  const width = config.count("n_embd");
  const innerWidth = config.count("n_inner", 4 * width);
  const layers = config.count("n_layer");
  const heads = config.divisorOf(width, "n_head");
  const positions = config.count("n_positions");
  const epsilon = config.positive("layer_norm_epsilon", 1e-5);
  const activation = config.entry("activation_function", ACTIVATIONS, "gelu_new");
  const isTied = config.flag("tie_word_embeddings", true);

  function buildBlock(
    weights: Weights,
    prefix: string,
  ): (x: Tensor, cache: LayerCache, step: Step) => Tensor {
    const beforeAttention = layerNorm(weights, `${prefix}.ln_1`, width, epsilon);
    const project = convolution(weights, `${prefix}.attn.c_attn`, width, 3 * width);
    const combine = convolution(weights, `${prefix}.attn.c_proj`, width, width);
    const beforeMixing = layerNorm(weights, `${prefix}.ln_2`, width, epsilon);
    const up = convolution(weights, `${prefix}.mlp.c_fc`, width, innerWidth);
    const down = convolution(weights, `${prefix}.mlp.c_proj`, innerWidth, width);
    return (x, cache, step) => {
      const attended = combine(
        attendWithCache(splitHeads(project(beforeAttention(x)), heads), cache, step),
      ).add(x);
      return down(activation(up(beforeMixing(attended)))).add(attended);
    };
  }

  async function build(weights: Weights): Promise<Decoder> {
    weights.rename(/^transformer\./, "");
    const { words, head } = await buildEnds(weights, "wte.weight", [vocabulary, width], isTied);
    const places = weights.take("wpe.weight", [positions, width]);
    const blocks = eachLayer(layers, (index) => buildBlock(weights, `h.${index}`));
    const normalize = layerNorm(weights, "ln_f", width, epsilon);
    // Older files also hold each layer's causal mask.
    weights.refuseUnused(/^h\.\d+\.(?!attn\.(masked_)?bias$)/);
    return (step, cache) => {
      const embedded = rowsOf(words, step.ids).add(rowsOf(places, step.positions));
      const states = blocks.reduce((x, block, index) => block(x, cache[index], step), embedded);
      return head(normalize(states.slice([-1])));
    };
  }

  return { vocabulary, layers, keyHeads: heads, depth: width / heads, positions, build };
}

/** GPT-2's `Conv1D`: a linear layer whose weight is stored as `[inputs, outputs]`. */
function convolution(weights: Weights, name: string, inputs: number, outputs: number): Layer {
  const weight = weights.take(`${name}.weight`, [inputs, outputs]);
  const bias = weights.take(`${name}.bias`, [outputs]);
  return (x) => x.matmul(weight, MATRIX_UNIT).add(bias);
}
