// Llama (Touvron et al., 2023): pre-norm layers with RMSNorm, RoPE, grouped-query attention and a gated MLP. The
// families that descend from it say only where they differ.
import * as nn from "../../nn/index.js";
import type { Config, Decoder, DecoderSpec, Family } from "../family.js";

export default { kind: "decoder", read: llama } satisfies Family;

export interface Sizes {
  readonly hiddenSize: number;
  readonly intermediateSize: number;
  readonly heads: number;
  readonly kvHeads: number;
  readonly headDim: number;
}

export interface Variant {
  /** Which projections have a bias. By default, as config.json says. */
  readonly biases?: { readonly qkv: boolean; readonly output: boolean; readonly mlp: boolean };
  readonly norm?: typeof nn.rmsNorm;
  /** Whether queries and keys are normalized, head by head. */
  readonly hasQkNorm?: boolean;
  readonly scoring?: (layer: number) => nn.Scoring;
  /** The kinds of RoPE, and which of them a layer has. */
  readonly ropes?: (headDim: number) => nn.RopeOptions[];
  readonly ropeOf?: (layer: number) => number;
  readonly activation?: nn.Layer;
  readonly qkv?: (weights: nn.Weights, sizes: Sizes) => nn.Layer;
  readonly mlp?: (weights: nn.Weights, sizes: Sizes, activation: nn.Layer) => nn.Layer;
  /** Whether the result of each block is normalized too. */
  readonly hasPostNorms?: boolean;
  readonly afterEmbedding?: nn.Layer;
  readonly afterHead?: nn.Layer;
}

export function llama(config: Config, variant: Variant = {}): DecoderSpec {
  const vocabSize = config.count("vocab_size");
  const hiddenSize = config.count("hidden_size");
  const intermediateSize = config.count("intermediate_size");
  const layers = config.count("num_hidden_layers");
  const heads = config.has("head_dim")
    ? config.count("num_attention_heads")
    : config.divisorOf(hiddenSize, "num_attention_heads");
  const kvHeads = config.divisorOf(heads, "num_key_value_heads", heads);
  const headDim = config.count("head_dim", hiddenSize / heads);
  const maxPositions = config.count("max_position_embeddings");
  const epsilon = config.positive("rms_norm_eps", 1e-6);
  const tied = config.flag("tie_word_embeddings", false);
  const attentionBias = config.flag("attention_bias", false);
  const {
    biases = { qkv: attentionBias, output: attentionBias, mlp: config.flag("mlp_bias", false) },
    activation = config.entry("hidden_act", nn.ACTIVATIONS, "silu"),
    norm = nn.rmsNorm,
    ropeOf = () => 0,
    afterEmbedding = (x) => x,
    afterHead = (x) => x,
  } = variant;
  const ropeOptions = variant.ropes?.(headDim) ?? [nn.readRope(config, headDim)];
  const sizes = { hiddenSize, intermediateSize, heads, kvHeads, headDim };

  function attention(weights: nn.Weights, layer: number): nn.TransformerLayer {
    const qkvSizes = { q_proj: heads * headDim, k_proj: kvHeads * headDim, v_proj: kvHeads * headDim };
    const headNorm = (name: string): nn.Layer => norm(weights, name, headDim, epsilon);
    return nn.selfAttention({
      qkv:
        variant.qkv?.(weights, sizes) ?? nn.fusedLinear(weights, hiddenSize, qkvSizes, { bias: biases.qkv }),
      output: nn.linear(weights, "o_proj", heads * headDim, hiddenSize, { bias: biases.output }),
      heads,
      kvHeads,
      norms: variant.hasQkNorm ? { q: headNorm("q_norm"), k: headNorm("k_norm") } : undefined,
      scoring: variant.scoring?.(layer),
    });
  }

  function mlp(weights: nn.Weights): nn.Layer {
    if (variant.mlp) return variant.mlp(weights, sizes, activation);
    const options = { bias: biases.mlp };
    return nn.gatedMlp({
      gate: nn.linear(weights, "gate_proj", hiddenSize, intermediateSize, options),
      up: nn.linear(weights, "up_proj", hiddenSize, intermediateSize, options),
      activation,
      down: nn.linear(weights, "down_proj", intermediateSize, hiddenSize, options),
    });
  }

  function decoderLayer(weights: nn.Weights, layer: number): nn.TransformerLayer {
    const normOf = (name: string): nn.Layer => norm(weights, `${name}_layernorm`, hiddenSize, epsilon);
    const parts = {
      attentionNorm: normOf("input"),
      attention: attention(weights.at("self_attn"), layer),
      mlpNorm: normOf(variant.hasPostNorms ? "pre_feedforward" : "post_attention"),
      mlp: mlp(weights.at("mlp")),
    };
    if (!variant.hasPostNorms) return nn.preNormLayer(parts);
    return nn.sandwichNormLayer({
      ...parts,
      afterAttention: normOf("post_attention"),
      afterMlp: normOf("post_feedforward"),
    });
  }

  async function build(weights: nn.Weights): Promise<Decoder> {
    weights.dropPrefix("model");
    const [embedTokens, lmHead] = await nn.embeddingAndHead(weights, "embed_tokens", vocabSize, hiddenSize, {
      tied,
    });
    const stack = weights.list("layers", layers, decoderLayer);
    const finalNorm = norm(weights, "norm", hiddenSize, epsilon);
    const ropes = ropeOptions.map((options) => nn.rope(weights, options, heads, kvHeads));
    // Older files also hold each layer's frequencies.
    weights.refuseUnused(/^layers\.\d+\.(?!self_attn\.rotary_emb\.inv_freq$)/);
    return {
      embed: ({ ids }) => afterEmbedding(embedTokens(ids)),
      layers(input) {
        const withRope = ropes.map((rope) => rope(input));
        return stack.map((layer, index) => (x) => layer(x, withRope[ropeOf(index)](input.attend(index))));
      },
      logits: (states) => afterHead(lmHead(finalNorm(states))),
    };
  }

  const [shortContext, ...others] = new Set(ropeOptions.flatMap(({ long }) => long?.after ?? []));
  if (others.length > 0) throw config.unsupported("rope_parameters", config.values);
  return { vocabSize, layers, kvHeads, headDim, maxPositions, shortContext, build };
}
