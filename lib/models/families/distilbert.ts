// DistilBERT (Sanh et al., 2019): BERT's layers under other names, with no token types and no pooler.
import * as nn from "../../nn/index.js";
import type { Config, Encoder, EncoderSpec, Family } from "../family.js";

export default { kind: "encoder", read: distilbert } satisfies Family;

const EPSILON = 1e-12;

function distilbert(config: Config): EncoderSpec {
  const dim = config.count("dim");
  const vocabSize = config.count("vocab_size");
  const hiddenDim = config.count("hidden_dim");
  const layers = config.count("n_layers");
  const heads = config.divisorOf(dim, "n_heads");
  const maxLength = config.count("max_position_embeddings");
  const activation = config.entry("activation", nn.ACTIVATIONS, "gelu");

  function transformerBlock(weights: nn.Weights): nn.TransformerLayer {
    return nn.postNormLayer({
      attention: nn.selfAttention({
        qkv: nn.fusedLinear(weights.at("attention"), dim, { q_lin: dim, k_lin: dim, v_lin: dim }),
        output: nn.linear(weights, "attention.out_lin", dim, dim),
        heads,
      }),
      attentionNorm: nn.layerNorm(weights, "sa_layer_norm", dim, EPSILON),
      mlp: nn.mlp({
        up: nn.linear(weights, "ffn.lin1", dim, hiddenDim),
        activation,
        down: nn.linear(weights, "ffn.lin2", hiddenDim, dim),
      }),
      mlpNorm: nn.layerNorm(weights, "output_layer_norm", dim, EPSILON),
    });
  }

  function build(weights: nn.Weights): Encoder {
    weights.dropPrefix("distilbert");
    const word = nn.embedding(weights, "embeddings.word_embeddings", vocabSize, dim);
    const position = nn.embedding(weights, "embeddings.position_embeddings", maxLength, dim);
    const norm = nn.layerNorm(weights, "embeddings.LayerNorm", dim, EPSILON);
    const blocks = weights.list("transformer.layer", layers, transformerBlock);
    weights.refuseUnused(/^transformer\./);
    return {
      embed: ({ ids, positions }) => norm(word(ids).add(position(positions))),
      layers: ({ attend }) => blocks.map((block) => (x) => block(x, attend)),
    };
  }

  function buildClassifier(weights: nn.Weights, labels: number): nn.Pooling {
    const preClassifier = nn.linear(weights, "pre_classifier", dim, dim);
    const classifier = nn.linear(weights, "classifier", dim, labels);
    return nn.pooledHead(nn.POOLINGS.cls, (x) => classifier(preClassifier(x).relu()));
  }

  return { vocabSize, tokenizerClass: "Bert", hiddenSize: dim, maxLength, build, buildClassifier };
}
