// What a file in families/ gives as its default export.

import type { Decoder, DecoderShape } from "../engine/decoder-runner.js";
import type { Encoder, EncoderShape } from "../engine/encoder-runner.js";
import type { Config } from "../hub/config.js";
import type { Pooling, Weights } from "../nn/index.js";
import type { Layer } from "../nn/layer.js";

export type { Config, Decoder, Encoder };

/** What config.json says of a model. Reading it checks the file, before any weight is downloaded. */
export interface Spec {
  readonly vocabSize: number;
  /** The tokenizer's class where the files name none, such as "Bert" for BertTokenizer. */
  readonly tokenizerClass?: string;
}

export interface EncoderSpec extends Spec, EncoderShape {
  readonly hiddenSize: number;
  /** The most tokens in one sequence. */
  readonly maxLength: number;
  build(weights: Weights): Encoder;
  /** The head of sequence classification, from the tokens' states to each sequence's logits. After `build`. */
  buildClassifier(weights: Weights, labels: number): Pooling;
  /** From each token's state to its logits, where that is more than one linear layer. */
  buildTokenHead?(weights: Weights, labels: number): Layer;
}

export interface DecoderSpec extends Spec, DecoderShape {
  build(weights: Weights): Promise<Decoder>;
}

export type Family = {
  /** The class that `auto_map` may name. Its publisher ships that code, but transformers has its own and needs none. */
  readonly publishedCode?: string;
} & (
  | { readonly kind: "encoder"; read(config: Config): EncoderSpec }
  | { readonly kind: "decoder"; read(config: Config): DecoderSpec }
);
