import type { HeadedEncoder } from "../../engine/encoder-runner.js";
import { checkOptions, checkString, limitMethods } from "../../support/arguments.js";
import type { Loaded } from "../checkpoint.js";
import type { Tokens } from "../tokenizer.js";
import {
  checkTexts,
  EncoderModel,
  type InputOptions,
  type OpenedEncoder,
  openEncoder,
  RUN_CHECKS,
  type RunOptions,
  type Sources,
} from "./encoder-model.js";
import { countLabels, type Labelling, readLabelling } from "./labels.js";
import { readRerankerRecipe } from "./recipe.js";

/** How well one text answers a query. */
export interface Ranking {
  /** The text's index among those that were given. */
  readonly index: number;
  /** The model's raw logit. Higher is better. */
  readonly score: number;
}

export interface OpenedReranker extends OpenedEncoder<"reranker", Reranker>, Labelling {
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
  constructor(opened: OpenedReranker, loaded: Loaded<HeadedEncoder>) {
    super(opened, loaded);
    this.inputsOf = opened.inputsOf;
    this.#prompt = opened.prompt;
  }

  /** Gives the token ids of a query, or those that `rank` reads for it and a text, with special tokens and uncut. */
  async tokenize(query: string, text?: string): Promise<number[]> {
    return this.tokenizeParts(checkString("tokenize", "query", query), text, this.#prompt);
  }

  /**
   * Scores each text against the query, and gives them best first. A pair that is too long is cut to `maxLength` tokens,
   * the longer part first, unless `truncate` is false.
   */
  async rank(query: string, texts: readonly string[], options: RunOptions = {}): Promise<Ranking[]> {
    checkString("rank", "query", query);
    const inputs = this.inputsOf(query, checkTexts("rank", texts), checkOptions("rank", options, RUN_CHECKS));
    const rows = await this.encodeTexts("rank", inputs, texts.length, options);
    return rows.map(([score], index) => ({ index, score })).sort((a, b) => b.score - a.score);
  }
}

limitMethods(Reranker.prototype, { tokenize: 2, rank: 3 });

export async function openReranker(...sources: Sources): Promise<OpenedReranker> {
  const [files, config, spec] = sources;
  if (countLabels(config) !== 1)
    throw config.unsupported("num_labels", countLabels(config), ["1. For more, use loadClassifier"]);
  const [labelling, preparation] = [readLabelling(config), await readRerankerRecipe(files)];
  const prompt = preparation.promptOf();
  return openEncoder(
    sources,
    {
      kind: "reranker",
      preparation,
      buildHead: (weights) => ({ pool: spec.buildClassifier(weights, 1) }),
      describe: (tokenizer, maxLength) => ({
        ...labelling,
        prompt,
        async *inputsOf(query: string, texts: readonly string[], { side, signal }: InputOptions = {}) {
          const first = await tokenizer.encode(query, prompt, signal);
          for await (const second of tokenizer.encodeEach(texts, "", signal))
            yield tokenizer.fit([first, second], maxLength, side);
        },
      }),
    },
    (opened, loaded): Reranker => new Reranker(opened, loaded),
  );
}
