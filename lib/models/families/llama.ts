// Llama (Touvron et al., 2023): pre-norm layers with RMSNorm, RoPE, grouped-query attention and a gated MLP.
import * as nn from "../../nn/index.js";
import type { Config, Decoder, DecoderSpec, Family } from "../family.js";

export default { kind: "decoder", read: llama } satisfies Family;

export function llama(config: Config): DecoderSpec {
  const vocabSize = config.count("vocab_size");
  const hiddenSize = config.count("hidden_size");
  const intermediateSize = config.count("intermediate_size");
  const layers = config.count("num_hidden_layers");
  const heads = config.divisorOf(hiddenSize, "num_attention_heads");
  const kvHeads = config.divisorOf(heads, "num_key_value_heads", heads);
  const headDim = config.count("head_dim", hiddenSize / heads);
  const maxPositions = config.count("max_position_embeddings");
  const epsilon = config.positive("rms_norm_eps", 1e-6);
  const activation = config.entry("hidden_act", nn.ACTIVATIONS, "silu");
  const attentionOptions = { bias: config.flag("attention_bias", false) };
  const mlpOptions = { bias: config.flag("mlp_bias", false) };
  const tied = config.flag("tie_word_embeddings", false);
  const ropeOptions = nn.readRope(config, headDim);

  function decoderLayer(weights: nn.Weights): nn.TransformerLayer {
    const qkvSizes = { q_proj: heads * headDim, k_proj: kvHeads * headDim, v_proj: kvHeads * headDim };
    return nn.preNormLayer({
      attentionNorm: nn.rmsNorm(weights, "input_layernorm", hiddenSize, epsilon),
      attention: nn.selfAttention({
        qkv: nn.fusedLinear(weights.at("self_attn"), hiddenSize, qkvSizes, attentionOptions),
        output: nn.linear(weights, "self_attn.o_proj", heads * headDim, hiddenSize, attentionOptions),
        heads,
        kvHeads,
      }),
      mlpNorm: nn.rmsNorm(weights, "post_attention_layernorm", hiddenSize, epsilon),
      mlp: nn.gatedMlp({
        gate: nn.linear(weights, "mlp.gate_proj", hiddenSize, intermediateSize, mlpOptions),
        up: nn.linear(weights, "mlp.up_proj", hiddenSize, intermediateSize, mlpOptions),
        activation,
        down: nn.linear(weights, "mlp.down_proj", intermediateSize, hiddenSize, mlpOptions),
      }),
    });
  }

  async function build(weights: nn.Weights): Promise<Decoder> {
    weights.dropPrefix("model");
    const [embedTokens, lmHead] = await nn.embeddingAndHead(weights, "embed_tokens", vocabSize, hiddenSize, {
      tied,
    });
    const stack = weights.list("layers", layers, decoderLayer);
    const norm = nn.rmsNorm(weights, "norm", hiddenSize, epsilon);
    const rope = nn.rope(weights, ropeOptions, heads, kvHeads);
    // Older files also hold each layer's frequencies.
    weights.refuseUnused(/^layers\.\d+\.(?!self_attn\.rotary_emb\.inv_freq$)/);
    return {
      forward({ ids, positions, attend }) {
        const withRope = rope(positions);
        return stack.reduce((x, layer, index) => layer(x, withRope(attend[index])), embedTokens(ids));
      },
      logits: (states) => lmHead(norm(states)),
    };
  }

  return { vocabSize, layers, kvHeads, headDim, maxPositions, build };
}
