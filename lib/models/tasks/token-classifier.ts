import type { HeadedEncoder } from "../../engine/encoder-runner.js";
import { A_FUNCTION, A_SIGNAL, checkOptions, limitMethods } from "../../support/arguments.js";
import type { Loaded } from "../checkpoint.js";
import type { Tokens } from "../tokenizer.js";
import type { Located } from "../tokenizing/pipeline.js";
import {
  checkTexts,
  EncoderModel,
  type OpenedEncoder,
  openEncoder,
  type RunOptions,
  rowsIn,
  type Sources,
} from "./encoder-model.js";
import { type Classification, classified, type Labelling, readLabelling } from "./labels.js";
import { type Span, spanOfWords, tokenHeadOf, windowsOver } from "./spans.js";

/** Neighbouring words with one label, such as a person's name. Its score is the mean of theirs. */
export interface Entity extends Span {
  /** Without a prefix such as "B-". */
  readonly label: string;
}

export interface OpenedTokenClassifier
  extends OpenedEncoder<"token classifier", TokenClassifier>,
    Labelling {}

const OUTSIDE = "O";
const WHERE = "classify";

/**
 * A model that labels the words of texts, as in named-entity recognition. `loadTokenClassifier` gives one.
 *
 * Calls on it may overlap.
 */
export class TokenClassifier extends EncoderModel {
  /** @internal */
  readonly kind = "token classifier";
  /** In the model's own order, with their prefixes. */
  readonly labels: readonly string[];
  readonly #labelling: Labelling;

  /** @internal */
  constructor(opened: OpenedTokenClassifier, loaded: Loaded<HeadedEncoder>) {
    super(opened, loaded);
    this.labels = [...opened.labels];
    this.#labelling = { labels: opened.labels, activation: "softmax" };
  }

  /** Gives the token ids of a text, special tokens included. */
  tokenize(text: string): Promise<number[]> {
    return this.tokenizeParts(text);
  }

  /** Gives each text's entities, in order. A word takes the label of its first token. No text is cut. */
  async classify(
    texts: readonly string[],
    options: Pick<RunOptions, "onProgress" | "signal"> = {},
  ): Promise<Entity[][]> {
    const { signal, onProgress } = checkOptions(WHERE, options, { onProgress: A_FUNCTION, signal: A_SIGNAL });
    const [all, { tokenizer, maxLength }] = [checkTexts(WHERE, texts), this];
    this.checkOpen(WHERE);
    const nothing = [new Uint32Array()];
    const [lead, room] = [tokenizer.placeOfLast(nothing), maxLength - tokenizer.join(nothing).length];
    const overlap = Math.floor(room / 4);
    const read: { located: Located; firsts: number[]; before: number }[] = [];
    let count = 0;
    async function* inputs(): AsyncIterable<Tokens> {
      for (const text of all) {
        const located = await tokenizer.locate(text, "", signal);
        const firsts = windowsOver(located.ids.length, room, overlap);
        read.push({ located, firsts, before: count });
        count += firsts.length;
        for (const first of firsts)
          yield tokenizer.fit([located.ids.subarray(first, first + room)], maxLength);
      }
    }
    let done = 0;
    function onBatch(windows: number): void {
      while (done < read.length && read[done].before + read[done].firsts.length <= windows) done++;
      onProgress?.({ done, total: all.length });
    }
    const outputs = await this.encode(inputs(), { where: WHERE, signal, onBatch });

    return read.map(({ located, firsts, before }, index) => {
      const windows = firsts.map((_, i) => rowsIn(outputs[before + i], this.labels.length));
      // Of two windows, a token takes the one in which it has more on both sides.
      const bestOf = (token: number): Classification => {
        const window = Math.min(
          Math.max(Math.floor((token - overlap / 2) / (room - overlap)), 0),
          firsts.length - 1,
        );
        return classified(windows[window][lead + token - firsts[window]], this.#labelling)[0];
      };
      return entitiesIn(all[index], located, bestOf);
    });
  }
}

limitMethods(TokenClassifier.prototype, { tokenize: 1, classify: 2 });

/** B, S and U begin an entity, and E, L, S and U end one. A label with no prefix goes on from the same one. */
function entitiesIn(text: string, located: Located, bestOf: (token: number) => Classification): Entity[] {
  const groups: { label: string; first: number; last: number; scores: number[]; isOpen: boolean }[] = [];
  for (const [token, word] of located.words.entries()) {
    if (word === located.words[token - 1]) continue;
    const { label: whole, score } = bestOf(token);
    const [, prefix = "I", label] = /^(?:([BIESLU])-)?(.*)$/s.exec(whole) as RegExpExecArray;
    let group = groups.at(-1);
    if (!group?.isOpen || group.label !== label || "BSU".includes(prefix)) {
      group = { label, first: token, last: token, scores: [], isOpen: true };
      groups.push(group);
    }
    Object.assign(group, { last: token, isOpen: "BI".includes(prefix) }).scores.push(score);
  }
  return groups
    .filter(({ label }) => label !== OUTSIDE)
    .map(({ label, first, last, scores }) => ({
      label,
      ...spanOfWords(text, located, first, last, scores.reduce((a, b) => a + b) / scores.length),
    }));
}

export function openTokenClassifier(...sources: Sources): Promise<OpenedTokenClassifier> {
  const [, config, spec] = sources;
  const labelling = readLabelling(config);
  return openEncoder(
    sources,
    {
      kind: "token classifier",
      buildHead: (weights) => tokenHeadOf(spec, weights, "classifier", labelling.labels.length),
      describe: () => labelling,
    },
    (opened, loaded): TokenClassifier => new TokenClassifier(opened, loaded),
  );
}
