import { EncoderRunner } from "../../engine/encoder-runner.js";
import type { Config } from "../../hub/config.js";
import type { ModelFiles } from "../../hub/model-files.js";
import type { Weights } from "../../nn/weights.js";
import { checkString, limitMethods } from "../../support/arguments.js";
import { Checkpoint, type Loaded } from "../checkpoint.js";
import type { EncoderSpec } from "../family.js";
import type { Tokens } from "../tokenizer.js";
import { EncoderModel, type InputOptions, openTokenizer, type RunOptions } from "./encoder-model.js";
import type { Opened } from "./model.js";
import { readRerankerRecipe } from "./recipe.js";

/** How well one text answers a query. */
export interface Ranking {
  /** The text's index among those that were given. */
  readonly index: number;
  /** The model's raw logit. Higher is better. */
  readonly score: number;
}

/** A reranker's files, read as far as can be without a device. */
export interface OpenedReranker extends Opened<"reranker", Reranker> {
  /** The model's own, which goes before the query. */
  readonly prompt: string;
  /** What the encoder reads for the query beside each text, cut to fit. */
  inputsOf(query: string, texts: readonly string[], options?: InputOptions): AsyncIterable<Tokens>;
}

/**
 * A cross-encoder that scores texts against a query. `loadReranker` gives one.
 *
 * Calls on it may overlap.
 */
export class Reranker extends EncoderModel {
  /** @internal */
  readonly kind = "reranker";
  /** @internal */
  readonly inputsOf: OpenedReranker["inputsOf"];
  readonly #prompt: string;

  /** @internal */
  constructor(opened: OpenedReranker, loaded: Loaded<EncoderRunner>) {
    super(loaded, opened);
    this.inputsOf = opened.inputsOf;
    this.#prompt = opened.prompt;
  }

  /** Gives the token ids of a query, or those that `rank` reads for it and a text, with special tokens and uncut. */
  async tokenize(query: string, text?: string): Promise<number[]> {
    const parts = [await this.tokenizer.encode(checkString("tokenize", "query", query), this.#prompt)];
    if (text !== undefined) parts.push(await this.tokenizer.encode(checkString("tokenize", "text", text)));
    return this.tokenizer.join(parts);
  }

  /**
   * Scores each text against the query, and gives them best first. A pair that is too long is cut to `maxLength` tokens,
   * the longer part first, unless `truncate` is false.
   */
  async rank(query: string, texts: readonly string[], options: RunOptions = {}): Promise<Ranking[]> {
    checkString("rank", "query", query);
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

export async function openReranker(
  files: ModelFiles,
  config: Config,
  spec: EncoderSpec,
): Promise<OpenedReranker> {
  const labels =
    Object.keys(config.section("id2label").values).length || config.count("num_labels", DEFAULT_LABELS);
  if (labels !== 1) throw config.unsupported("num_labels", labels, ["1"]);
  const recipe = await readRerankerRecipe(files);
  const { tokenizer, maxLength } = await openTokenizer(files, config, spec, recipe);
  const checkpoint = await Checkpoint.find(files);
  const build = (weights: Weights): EncoderRunner =>
    new EncoderRunner(spec, weights.device, spec.build(weights), spec.buildClassifier(weights, labels));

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
