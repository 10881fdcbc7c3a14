import { expected } from "../errors.js";
import { EncoderModel, type RunOptions } from "./encoder-model.js";
import type { Config } from "./files/config.js";
import type { ModelFiles } from "./files/model-files.js";
import { type Loaded, loadNetwork, type Placement } from "./files/weights.js";
import { buildClassifier, buildEncoder } from "./networks/encoder.js";
import { encoderSpec, longestInput } from "./networks/encoder-families.js";
import { POOLINGS } from "./networks/pooling.js";
import { PackedEncoder } from "./packing.js";
import { type Side, Tokenizer, type Tokens } from "./tokenizer.js";

export interface Ranking {
  /** Into the texts that were given. */
  readonly index: number;
  /** The model's raw logit. */
  readonly score: number;
}

export class Reranker extends EncoderModel {
  /** @internal */
  readonly kind = "reranker";
  readonly #tokenizer: Tokenizer;

  /** @internal */
  constructor(loaded: Loaded<PackedEncoder>, maxLength: number, tokenizer: Tokenizer) {
    super(loaded, maxLength);
    this.#tokenizer = tokenizer;
  }

  /** Scores each text against the query, best first. A pair is cut to `maxLength` tokens, the longer part first. */
  async rank(query: string, texts: readonly string[], options: RunOptions = {}): Promise<Ranking[]> {
    if (typeof query !== "string") throw expected("rank", "the query as a string", query);
    const rows = await this.encodeTexts("rank", texts, (text) => this.tokenize(query, text), options);
    return rows.map(([score], index) => ({ index, score })).sort((a, b) => b.score - a.score);
  }

  /** @internal */
  tokenize(query: string, text: string, { side }: { side?: Side } = {}): Tokens {
    return this.#tokenizer.fit([query, text], this.maxLength, side);
  }

  /** @internal */
  async scoreTokens(pairs: readonly Tokens[], signal?: AbortSignal): Promise<number[]> {
    return (await this.encode("rank", pairs, signal)).map(([score]) => score);
  }
}

/** What transformers assumes of a classifier that does not say. */
const DEFAULT_LABELS = 2;

export async function readReranker(
  files: ModelFiles,
  config: Config,
  placement: Placement,
): Promise<Reranker> {
  const spec = encoderSpec(config);
  const labels =
    Object.keys(config.section("id2label").values).length || config.count("num_labels", DEFAULT_LABELS);
  if (labels !== 1) throw config.unsupported("num_labels", labels, ["1"]);
  const tokenizer = await Tokenizer.read(files, spec.vocabulary);
  const maxLength = tokenizer.checkLength(Math.min(tokenizer.maxLength, longestInput(spec)));
  const loaded = await loadNetwork(files, placement, (weights) => {
    const encode = buildEncoder(spec, weights);
    const classify = buildClassifier(spec, weights);
    return new PackedEncoder(spec, placement.device, encode, (states, starts) =>
      classify(POOLINGS.cls(states, starts)),
    );
  });
  return new Reranker(loaded, maxLength, tokenizer);
}
