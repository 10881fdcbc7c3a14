// MPNet (Song et al., 2020): RoBERTa with no token types, and with T5's bias for the distance between two tokens.
import * as nn from "../../nn/index.js";
import type { Config, Encoder, EncoderSpec, Family } from "../family.js";
import { bertFeedForward } from "./bert.js";
import { robertaHead } from "./roberta.js";

export default { kind: "encoder", read: mpnet } satisfies Family;

/** Whatever config.json says. */
const PADDING_ID = 1;

function mpnet(config: Config): EncoderSpec {
  config.requireDefaults({ relative_attention_num_buckets: 32 });
  const width = config.count("hidden_size");
  const vocabSize = config.count("vocab_size");
  const heads = config.divisorOf(width, "num_attention_heads");
  const maxPositions = config.count("max_position_embeddings");
  const epsilon = config.positive("layer_norm_eps", 1e-12);
  const [layers, innerSize] = [config.count("num_hidden_layers"), config.count("intermediate_size")];
  const feedForward = {
    width,
    innerSize,
    epsilon,
    activation: config.entry("hidden_act", nn.ACTIVATIONS, "gelu"),
  };

  const encoderLayer = (weights: nn.Weights): nn.TransformerLayer =>
    nn.postNormLayer({
      attention: nn.selfAttention({
        qkv: nn.fusedLinear(weights.at("attention.attn"), width, { q: width, k: width, v: width }),
        output: nn.linear(weights, "attention.attn.o", width, width),
        heads,
      }),
      attentionNorm: nn.layerNorm(weights, "attention.LayerNorm", width, epsilon),
      ...bertFeedForward(weights, feedForward),
    });

  function build(weights: nn.Weights): Encoder {
    weights.dropPrefix("mpnet");
    const word = nn.embedding(weights, "embeddings.word_embeddings", vocabSize, width);
    const position = nn.embedding(weights, "embeddings.position_embeddings", maxPositions, width);
    const norm = nn.layerNorm(weights, "embeddings.LayerNorm", width, epsilon);
    const biasFor = nn.relativeBias(weights, "encoder.relative_attention_bias", heads);
    const stack = weights.list("encoder.layer", layers, encoderLayer);
    weights.refuseUnused(/^encoder\./);
    return {
      embed: ({ ids, positions }) => norm(word(ids).add(position(positions))),
      layers({ ids, attend }) {
        const bias = biasFor(ids.shape[0]);
        return stack.map((layer) => (x) => layer(x, (qkv, kvHeads) => attend(qkv, kvHeads, { bias })));
      },
    };
  }

  return {
    vocabSize,
    tokenizerClass: "MPNet",
    hiddenSize: width,
    paddingId: PADDING_ID,
    maxLength: maxPositions - PADDING_ID - 1,
    build,
    buildClassifier: (weights, labels) => robertaHead(weights, width, labels),
  };
}
