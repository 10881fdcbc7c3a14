// RoBERTa (Liu et al., 2019): BERT, with positions that start after the padding token's id, and a head of its own.
import * as nn from "../../nn/index.js";
import type { Config, EncoderSpec, Family } from "../family.js";
import { bert } from "./bert.js";

export default { kind: "encoder", read: roberta } satisfies Family;

export function roberta(config: Config): EncoderSpec {
  const base = bert(config);
  const { hiddenSize } = base;
  const paddingId = config.index("pad_token_id", 1);
  return {
    ...base,
    tokenizerClass: "Roberta",
    paddingId,
    maxLength: base.maxLength - paddingId - 1,
    build(weights) {
      weights.dropPrefix("roberta");
      return base.build(weights);
    },
    buildClassifier: (weights, labels) => robertaHead(weights, hiddenSize, labels),
  };
}

export function robertaHead(weights: nn.Weights, hiddenSize: number, labels: number): nn.Pooling {
  const dense = nn.linear(weights, "classifier.dense", hiddenSize, hiddenSize);
  const outProj = nn.linear(weights, "classifier.out_proj", hiddenSize, labels);
  return nn.pooledHead(nn.POOLINGS.cls, (x) => outProj(dense(x).tanh()));
}
