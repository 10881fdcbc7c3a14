// BERT (Devlin et al., 2018): learned positions and token types, and post-norm layers with LayerNorm.
import * as nn from "../../nn/index.js";
import type { Config, Encoder, EncoderSpec, Family } from "../family.js";

export default { kind: "encoder", read: bert } satisfies Family;

export function bert(config: Config): EncoderSpec {
  config.requireDefaults({
    position_embedding_type: "absolute",
    is_decoder: false,
    add_cross_attention: false,
  });
  const hiddenSize = config.count("hidden_size");
  const vocabSize = config.count("vocab_size");
  const intermediateSize = config.count("intermediate_size");
  const layers = config.count("num_hidden_layers");
  const heads = config.divisorOf(hiddenSize, "num_attention_heads");
  const maxPositions = config.count("max_position_embeddings");
  const tokenTypes = config.count("type_vocab_size", 2);
  const epsilon = config.positive("layer_norm_eps", 1e-12);
  const activation = config.entry("hidden_act", nn.ACTIVATIONS, "gelu");

  function encoderLayer(weights: nn.Weights): nn.TransformerLayer {
    const qkvSizes = { query: hiddenSize, key: hiddenSize, value: hiddenSize };
    return nn.postNormLayer({
      attention: nn.selfAttention({
        qkv: nn.fusedLinear(weights.at("attention.self"), hiddenSize, qkvSizes),
        output: nn.linear(weights, "attention.output.dense", hiddenSize, hiddenSize),
        heads,
      }),
      attentionNorm: nn.layerNorm(weights, "attention.output.LayerNorm", hiddenSize, epsilon),
      ...bertFeedForward(weights, { width: hiddenSize, innerSize: intermediateSize, epsilon, activation }),
    });
  }

  function build(weights: nn.Weights): Encoder {
    weights.dropPrefix("bert");
    const embeddings = weights.at("embeddings");
    const word = nn.embedding(embeddings, "word_embeddings", vocabSize, hiddenSize);
    const position = nn.embedding(embeddings, "position_embeddings", maxPositions, hiddenSize);
    const tokenType = nn.embedding(embeddings, "token_type_embeddings", tokenTypes, hiddenSize);
    const norm = nn.layerNorm(embeddings, "LayerNorm", hiddenSize, epsilon);
    const stack = weights.list("encoder.layer", layers, encoderLayer);
    weights.refuseUnused(/^encoder\./);
    return {
      embed: ({ ids, positions, types }) => norm(word(ids).add(position(positions)).add(tokenType(types))),
      layers: ({ attend }) => stack.map((layer) => (x) => layer(x, attend)),
    };
  }

  function buildClassifier(weights: nn.Weights, labels: number): nn.Pooling {
    const pooler = nn.linear(weights, "pooler.dense", hiddenSize, hiddenSize);
    const classifier = nn.linear(weights, "classifier", hiddenSize, labels);
    return nn.pooledHead(nn.POOLINGS.cls, (x) => classifier(pooler(x).tanh()));
  }

  const maxLength = maxPositions;
  return { vocabSize, tokenizerClass: "Bert", hiddenSize, maxLength, tokenTypes, build, buildClassifier };
}

interface FeedForward {
  readonly width: number;
  readonly innerSize: number;
  readonly epsilon: number;
  readonly activation: nn.Layer;
}

export function bertFeedForward(
  weights: nn.Weights,
  { width, innerSize, epsilon, activation }: FeedForward,
): { mlp: nn.Layer; mlpNorm: nn.Layer } {
  return {
    mlp: nn.mlp({
      up: nn.linear(weights, "intermediate.dense", width, innerSize),
      activation,
      down: nn.linear(weights, "output.dense", innerSize, width),
    }),
    mlpNorm: nn.layerNorm(weights, "output.LayerNorm", width, epsilon),
  };
}
