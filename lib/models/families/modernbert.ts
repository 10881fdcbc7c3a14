// ModernBERT (Warner et al., 2024): pre-norm layers with RoPE and GeGLU, most of which see only the tokens nearby.
import * as nn from "../../nn/index.js";
import type { Config, Encoder, EncoderSpec, Family } from "../family.js";

export default { kind: "encoder", read: modernbert } satisfies Family;

function modernbert(config: Config): EncoderSpec {
  const width = config.count("hidden_size");
  const vocabSize = config.count("vocab_size");
  const [layers, innerSize] = [config.count("num_hidden_layers"), config.count("intermediate_size")];
  const heads = config.divisorOf(width, "num_attention_heads");
  const epsilon = config.positive("norm_eps", 1e-5);
  const activation = config.entry("hidden_activation", nn.ACTIVATIONS, "gelu");
  const headActivation = config.entry("classifier_activation", nn.ACTIVATIONS, "gelu");
  const pooling = config.choice("classifier_pooling", ["cls", "mean"], "cls");
  const [inAttention, inMlp, inNorm, inHead] = ["attention", "mlp", "norm", "classifier"].map((part) => ({
    bias: config.flag(`${part}_bias`, false),
  }));
  const period = config.count("global_attn_every_n_layers", 3);
  const reach = Math.floor(config.count("local_attention", 128) / 2);
  const windowOf = nn.readWindows(config, reach + 1, (layer) => layer % period !== 0);
  const globalBase = config.positive("global_rope_theta", 160_000);
  const bases = {
    full: globalBase,
    sliding: config.optional("local_rope_theta", "positive", 10_000) ?? globalBase,
  };
  const ropeOptions = Object.entries(bases).map(([kind, base]) => {
    const section = config.section("rope_parameters").section(`${kind}_attention`);
    return nn.readRope(config, width / heads, { section: section.withDefaults({ rope_theta: base }) });
  });
  config.requireDefaults({ rope_scaling: null });
  const normOf = (weights: nn.Weights, name: string): nn.Layer =>
    nn.layerNorm(weights, name, width, epsilon, inNorm.bias);

  const encoderLayer = (weights: nn.Weights, layer: number): nn.TransformerLayer =>
    nn.preNormLayer({
      // The embedding has just been normalized.
      attentionNorm: layer === 0 ? (x) => x : normOf(weights, "attn_norm"),
      attention: nn.selfAttention({
        qkv: nn.linear(weights, "attn.Wqkv", width, 3 * width, inAttention),
        output: nn.linear(weights, "attn.Wo", width, width, inAttention),
        heads,
        scoring: { window: windowOf(layer) },
      }),
      mlpNorm: normOf(weights, "mlp_norm"),
      mlp: nn.joinedGatedMlp({
        up: nn.linear(weights, "mlp.Wi", width, 2 * innerSize, inMlp),
        activation,
        down: nn.linear(weights, "mlp.Wo", innerSize, width, inMlp),
      }),
    });

  function build(weights: nn.Weights): Encoder {
    weights.dropPrefix("model");
    const token = nn.embedding(weights, "embeddings.tok_embeddings", vocabSize, width);
    const norm = normOf(weights, "embeddings.norm");
    const stack = weights.list("layers", layers, encoderLayer);
    const ropes = ropeOptions.map((options) => nn.rope(weights, options, heads, heads));
    weights.refuseUnused(/^layers\./);
    return {
      embed: ({ ids }) => norm(token(ids)),
      layers(input) {
        const [global, local] = ropes.map((rope) => rope(input)(input.attend));
        return stack.map((layer, index) => (x) => layer(x, windowOf(index) === undefined ? global : local));
      },
      finalNorm: normOf(weights, "final_norm"),
    };
  }

  function buildHead(weights: nn.Weights, labels: number): nn.Layer {
    const [dense, norm] = [
      nn.linear(weights, "head.dense", width, width, inHead),
      normOf(weights, "head.norm"),
    ];
    const classifier = nn.linear(weights, "classifier", width, labels);
    return (x) => classifier(norm(headActivation(dense(x))).cast("f32"));
  }

  return {
    vocabSize,
    hiddenSize: width,
    maxLength: config.count("max_position_embeddings"),
    build,
    buildClassifier: (weights, labels) => nn.pooledHead(nn.POOLINGS[pooling], buildHead(weights, labels)),
    buildTokenHead: buildHead,
  };
}
