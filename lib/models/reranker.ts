import { limitMethods } from "../arguments.js";
import {
  checkText,
  EncoderModel,
  type InputOptions,
  openTokenizer,
  type RunOptions,
} from "./encoder-model.js";
import { Checkpoint, type Loaded } from "./files/checkpoint.js";
import type { Config } from "./files/config.js";
import type { ModelFiles } from "./files/model-files.js";
import { readRerankerRecipe } from "./files/recipe.js";
import type { Weights } from "./files/weights.js";
import type { Opened } from "./model.js";
import { buildClassifier, buildEncoder } from "./networks/encoder.js";
import { encoderSpec } from "./networks/encoder-families.js";
import { POOLINGS } from "./networks/pooling.js";
import { PackedEncoder } from "./packing.js";
import type { Tokens } from "./tokenizer.js";

export interface Ranking {
  /** Into the texts that were given. */
  readonly index: number;
  /** The model's raw logit. */
  readonly score: number;
}

/** A reranker's files, read as far as can be without a device. */
export interface OpenedReranker extends Opened<"reranker", Reranker> {
  /** The model's own, which goes before the query. */
  readonly prompt: string;
  /** What the encoder reads for the query beside each text, cut to fit. */
  inputsOf(query: string, texts: readonly string[], options?: InputOptions): AsyncIterable<Tokens>;
}

export class Reranker extends EncoderModel {
  /** @internal */
  readonly kind = "reranker";
  /** @internal */
  readonly inputsOf: OpenedReranker["inputsOf"];
  readonly #prompt: string;

  /** @internal */
  constructor(opened: OpenedReranker, loaded: Loaded<PackedEncoder>) {
    super(loaded, opened);
    this.inputsOf = opened.inputsOf;
    this.#prompt = opened.prompt;
  }

  /** The ids of a query, or those that `rank` reads for it and a text. They have their special tokens, and are not cut. */
  async tokenize(query: string, text?: string): Promise<number[]> {
    const parts = [await this.tokenizer.encode(checkText("tokenize", "query", query), this.#prompt)];
    if (text !== undefined) parts.push(await this.tokenizer.encode(checkText("tokenize", "text", text)));
    return this.tokenizer.join(parts);
  }

  /** Scores each text against the query, best first. A pair is cut to `maxLength` tokens, the longer part first. */
  async rank(query: string, texts: readonly string[], options: RunOptions = {}): Promise<Ranking[]> {
    checkText("rank", "query", query);
    const rows = await this.encodeTexts("rank", texts, this.inputsOf.bind(this, query), options);
    return rows.map(([score], index) => ({ index, score })).sort((a, b) => b.score - a.score);
  }

  /** @internal */
  async scoreTokens(pairs: readonly Tokens[], signal?: AbortSignal): Promise<number[]> {
    return (await this.encode("rank", pairs, signal)).map(([score]) => score);
  }
}

limitMethods(Reranker.prototype, { tokenize: 2, rank: 3 });

/** What transformers assumes of a classifier that does not say. */
const DEFAULT_LABELS = 2;

export async function openReranker(files: ModelFiles, config: Config): Promise<OpenedReranker> {
  const spec = encoderSpec(config);
  const labels =
    Object.keys(config.section("id2label").values).length || config.count("num_labels", DEFAULT_LABELS);
  if (labels !== 1) throw config.unsupported("num_labels", labels, ["1"]);
  const recipe = await readRerankerRecipe(files);
  const { tokenizer, maxLength } = await openTokenizer(files, config, spec, recipe);
  const checkpoint = await Checkpoint.find(files);

  function build(weights: Weights): PackedEncoder {
    const encode = buildEncoder(spec, weights);
    const classify = buildClassifier(spec, weights);
    return new PackedEncoder(spec, weights.device, encode, (states, starts) =>
      classify(POOLINGS.cls(states, starts)),
    );
  }
  const opened: OpenedReranker = {
    kind: "reranker",
    folder: files.folder,
    maxLength,
    tokenizer,
    prompt: recipe.prompt,
    async *inputsOf(query, texts, { side, signal } = {}) {
      const first = await tokenizer.encode(query, recipe.prompt, signal);
      for await (const second of tokenizer.encodeEach(texts, "", signal))
        yield tokenizer.fit([first, second], maxLength, side);
    },
    load: async (placement) => new Reranker(opened, await checkpoint.load(placement, build)),
  };
  return opened;
}
