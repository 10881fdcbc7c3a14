import type { HeadedEncoder } from "../../engine/encoder-runner.js";
import { checkOptions, limitMethods } from "../../support/arguments.js";
import type { Loaded } from "../checkpoint.js";
import type { Tokenizer, Tokens } from "../tokenizer.js";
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
import { type Classification, classified, type Labelling, readLabelling } from "./labels.js";

/** A text, or two that the model reads together, such as a premise and a hypothesis. */
export type TextOrPair = string | readonly [string, string];

export interface OpenedClassifier extends OpenedEncoder<"classifier", Classifier>, Labelling {}

/** What the encoder reads for each, cut to fit. */
export async function* inputsOfPairs(
  { tokenizer, maxLength }: { readonly tokenizer: Tokenizer; readonly maxLength: number },
  texts: readonly (string | readonly string[])[],
  { side, signal }: InputOptions,
): AsyncIterable<Tokens> {
  let [done, parts] = [0, [] as Uint32Array[]];
  for await (const ids of tokenizer.encodeEach(texts.flat(), "", signal)) {
    if (parts.push(ids) < [texts[done]].flat().length) continue;
    yield tokenizer.fit(parts, maxLength, side);
    [done, parts] = [done + 1, []];
  }
}

/**
 * A model that gives texts labels, such as their sentiment. `loadClassifier` gives one.
 *
 * Calls on it may overlap.
 */
export class Classifier extends EncoderModel {
  /** @internal */
  readonly kind = "classifier";
  /** In the model's own order. */
  readonly labels: readonly string[];
  readonly #labelling: Labelling;

  /** @internal */
  constructor(opened: OpenedClassifier, loaded: Loaded<HeadedEncoder>) {
    super(opened, loaded);
    this.labels = [...opened.labels];
    this.#labelling = opened;
  }

  /** Gives the token ids of a text or a pair, with special tokens and uncut. */
  tokenize(text: string, second?: string): Promise<number[]> {
    return this.tokenizeParts(text, second);
  }

  /**
   * Gives, for each text, every label with its score, best first. The scores add up to 1, unless the model's files say
   * that a text may have many labels.
   */
  async classify(texts: readonly TextOrPair[], options: RunOptions = {}): Promise<Classification[][]> {
    const inputs = inputsOfPairs(
      this,
      checkTexts("classify", texts, true),
      checkOptions("classify", options, RUN_CHECKS),
    );
    const rows = await this.encodeTexts("classify", inputs, texts.length, options);
    return rows.map((logits) => classified(logits, this.#labelling));
  }
}

limitMethods(Classifier.prototype, { tokenize: 2, classify: 2 });

export function openClassifier(...sources: Sources): Promise<OpenedClassifier> {
  const [, config, spec] = sources;
  const labelling = readLabelling(config);
  return openEncoder(
    sources,
    {
      kind: "classifier",
      buildHead: (weights) => ({ pool: spec.buildClassifier(weights, labelling.labels.length) }),
      describe: () => labelling,
    },
    (opened, loaded): Classifier => new Classifier(opened, loaded),
  );
}
