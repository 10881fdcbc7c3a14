// GPT-2 (Radford et al., 2019): learned positions, and pre-norm blocks with LayerNorm.
import * as nn from "../../nn/index.js";
import type { Config, Decoder, DecoderSpec, Family } from "../family.js";

export default { kind: "decoder", read: gpt2 } satisfies Family;

function gpt2(config: Config): DecoderSpec {
  config.requireDefaults({
    scale_attn_weights: true,
    scale_attn_by_inverse_layer_idx: false,
    add_cross_attention: false,
  });
  const vocabSize = config.count("vocab_size");
  const hiddenSize = config.count("n_embd");
  const innerSize = config.count("n_inner", 4 * hiddenSize);
  const layers = config.count("n_layer");
  const heads = config.divisorOf(hiddenSize, "n_head");
  const maxPositions = config.count("n_positions");
  const epsilon = config.positive("layer_norm_epsilon", 1e-5);
  const activation = config.entry("activation_function", nn.ACTIVATIONS, "gelu_new");
  const tied = config.flag("tie_word_embeddings", true);

  function block(weights: nn.Weights): nn.TransformerLayer {
    return nn.preNormLayer({
      attentionNorm: nn.layerNorm(weights, "ln_1", hiddenSize, epsilon),
      attention: nn.selfAttention({
        qkv: conv1D(weights, "attn.c_attn", hiddenSize, 3 * hiddenSize),
        output: conv1D(weights, "attn.c_proj", hiddenSize, hiddenSize),
        heads,
      }),
      mlpNorm: nn.layerNorm(weights, "ln_2", hiddenSize, epsilon),
      mlp: nn.mlp({
        up: conv1D(weights, "mlp.c_fc", hiddenSize, innerSize),
        activation,
        down: conv1D(weights, "mlp.c_proj", innerSize, hiddenSize),
      }),
    });
  }

  async function build(weights: nn.Weights): Promise<Decoder> {
    weights.dropPrefix("transformer");
    const [wte, lmHead] = await nn.embeddingAndHead(weights, "wte", vocabSize, hiddenSize, { tied });
    const wpe = nn.embedding(weights, "wpe", maxPositions, hiddenSize);
    const blocks = weights.list("h", layers, block);
    const lnF = nn.layerNorm(weights, "ln_f", hiddenSize, epsilon);
    // Older files also hold each layer's causal mask.
    weights.refuseUnused(/^h\.\d+\.(?!attn\.(masked_)?bias$)/);
    return {
      embed: ({ ids, positions }) => wte(ids).add(wpe(positions)),
      layers: ({ attend }) => blocks.map((layer, index) => (x) => layer(x, attend(index))),
      logits: (states) => lmHead(lnF(states)),
    };
  }

  const headDim = hiddenSize / heads;
  return { vocabSize, tokenizerClass: "GPT2", layers, kvHeads: heads, headDim, maxPositions, build };
}

/** GPT-2's `Conv1D`: a linear layer whose weight is stored as `[inputs, outputs]`. */
function conv1D(weights: nn.Weights, name: string, inputs: number, outputs: number): nn.Layer {
  const weight = weights.takeChanged(`${name}.weight`, [inputs, outputs], (stored) => stored.transpose());
  return nn.affine([weight], weights.take(`${name}.bias`, [outputs]), weights.precision);
}
