// BERT and its relatives compute the same thing. They differ in what their sizes and weights are called.
import type { Config } from "../files/config.js";
import { ACTIVATIONS, type Layer } from "./layers.js";

export interface EncoderSpec {
  readonly vocabulary: number;
  readonly width: number;
  readonly innerWidth: number;
  readonly layers: number;
  readonly heads: number;
  readonly positions: number;
  /** The rows of the table of token types. With 0 there is no such table. */
  readonly types: number;
  /** RoBERTa numbers its tokens from after this id, which also stands for the position of a padding token. */
  readonly paddingId?: number;
  readonly epsilon: number;
  readonly activation: Layer;
  readonly names: LayerNames;
  readonly classifier: { readonly hidden: string; readonly activation: Layer; readonly output: string };
}

const BERT_NAMES = {
  layers: "encoder.layer",
  projections: ["attention.self.query", "attention.self.key", "attention.self.value"],
  attended: "attention.output.dense",
  attendedNorm: "attention.output.LayerNorm",
  up: "intermediate.dense",
  down: "output.dense",
  outputNorm: "output.LayerNorm",
};

type LayerNames = typeof BERT_NAMES;

const DISTILBERT_NAMES: LayerNames = {
  layers: "transformer.layer",
  projections: ["attention.q_lin", "attention.k_lin", "attention.v_lin"],
  attended: "attention.out_lin",
  attendedNorm: "sa_layer_norm",
  up: "ffn.lin1",
  down: "ffn.lin2",
  outputNorm: "output_layer_norm",
};

const EPSILON = 1e-12;
const tanh: Layer = (x) => x.tanh();

function bert(config: Config): EncoderSpec {
  config.requireDefaults({
    position_embedding_type: "absolute",
    is_decoder: false,
    add_cross_attention: false,
  });
  const width = config.count("hidden_size");
  return {
    vocabulary: config.count("vocab_size"),
    width,
    innerWidth: config.count("intermediate_size"),
    layers: config.count("num_hidden_layers"),
    heads: config.divisorOf(width, "num_attention_heads"),
    positions: config.count("max_position_embeddings"),
    types: config.count("type_vocab_size", 2),
    epsilon: config.positive("layer_norm_eps", EPSILON),
    activation: config.entry("hidden_act", ACTIVATIONS, "gelu"),
    names: BERT_NAMES,
    classifier: { hidden: "pooler.dense", activation: tanh, output: "classifier" },
  };
}

function roberta(config: Config): EncoderSpec {
  return {
    ...bert(config),
    paddingId: config.index("pad_token_id", 1),
    classifier: { hidden: "classifier.dense", activation: tanh, output: "classifier.out_proj" },
  };
}

function distilbert(config: Config): EncoderSpec {
  const width = config.count("dim");
  return {
    vocabulary: config.count("vocab_size"),
    width,
    innerWidth: config.count("hidden_dim"),
    layers: config.count("n_layers"),
    heads: config.divisorOf(width, "n_heads"),
    positions: config.count("max_position_embeddings"),
    types: 0,
    epsilon: EPSILON,
    activation: config.entry("activation", ACTIVATIONS, "gelu"),
    names: DISTILBERT_NAMES,
    classifier: { hidden: "pre_classifier", activation: ACTIVATIONS.relu, output: "classifier" },
  };
}

/** By `model_type`. */
export const ENCODERS = { bert, distilbert, roberta, "xlm-roberta": roberta };

export function encoderSpec(config: Config): EncoderSpec {
  return config.entry("model_type", ENCODERS)(config);
}

export function longestInput({ positions, paddingId = -1 }: EncoderSpec): number {
  return positions - paddingId - 1;
}
