// Extractive question answering. The windows and the scores are those of transformers' pipeline.
import {
  A_BOOLEAN,
  A_COUNT,
  A_SIGNAL,
  checkOptions,
  checkString,
  limitMethods,
} from "../../support/arguments.js";
import { expected } from "../../support/errors.js";
import { EncoderModel, type OpenedEncoder, openEncoder, rowsIn, type Sources } from "./encoder-model.js";
import { softmax } from "./labels.js";
import { type Span, spanOfWords, tokenHeadOf, windowsOver } from "./spans.js";

/** The options of `answer`. */
export interface AnswerOptions {
  /** The most answers to give, which is 1 by default. */
  readonly topK?: number;
  /** The most tokens in an answer, which is 15 by default. */
  readonly maxAnswerTokens?: number;
  /** For a model that has learned to say that there is no answer, which it does with an empty one. */
  readonly allowEmpty?: boolean;
  /** Stops the work between batches, and rejects with the signal's reason. */
  readonly signal?: AbortSignal;
}

export type OpenedQuestionAnswerer = OpenedEncoder<"question answerer", QuestionAnswerer>;

const CHECKS = { topK: A_COUNT, maxAnswerTokens: A_COUNT, allowEmpty: A_BOOLEAN, signal: A_SIGNAL };
const LONGEST_WINDOW = 384;
const MOST_OVERLAP = 128;

/**
 * A model that finds the answer to a question in a text. `loadQuestionAnswerer` gives one.
 *
 * Calls on it may overlap.
 */
export class QuestionAnswerer extends EncoderModel {
  /** @internal */
  readonly kind = "question answerer";

  /** Gives the token ids of a question, or of it and a context, with special tokens. */
  tokenize(question: string, context?: string): Promise<number[]> {
    return this.tokenizeParts(question, context);
  }

  /** Gives the likeliest answers, best first, as whole words of the context. All of a long context is read. */
  async answer(question: string, context: string, options: AnswerOptions = {}): Promise<Span[]> {
    const { topK = 1, maxAnswerTokens = 15, allowEmpty, signal } = checkOptions("answer", options, CHECKS);
    const { tokenizer } = this;
    this.checkOpen("answer");
    const asked = await tokenizer.encode(checkString("answer", "question", question), "", signal);
    const located = await tokenizer.locate(checkString("answer", "context", context), "", signal);
    const [length, alone] = [Math.min(this.maxLength, LONGEST_WINDOW), [asked, new Uint32Array()]];
    const [lead, room] = [tokenizer.placeOfLast(alone), length - tokenizer.join(alone).length];
    if (room < length / 4)
      throw expected(
        "answer",
        `a question of at most ${asked.length + Math.floor(room - length / 4)} tokens`,
        asked.length,
        "OUT_OF_RANGE",
      );
    const firsts = windowsOver(located.ids.length, room, Math.min(MOST_OVERLAP, Math.floor(room / 2)));
    const windows = firsts.map((first) => located.ids.subarray(first, first + room));
    const outputs = await this.encode(
      windows.map((ids) => tokenizer.fit([asked, ids], length)),
      { where: "answer", signal },
    );

    const answers = new Map<string, Span>();
    let ofNone = 1;
    for (const [i, output] of outputs.entries()) {
      // The first token stands for no answer.
      const rows = rowsIn(output, 2).filter(
        (_, at) => at === 0 || (at >= lead && at < lead + windows[i].length),
      );
      const [[noStart, ...starts], [noEnd, ...ends]] = [0, 1].map((side) =>
        softmax(rows.map((row) => row[side])),
      );
      ofNone = Math.min(ofNone, noStart * noEnd);
      const candidates = starts.flatMap((ofStart, first) =>
        ends
          .slice(first, first + maxAnswerTokens)
          .map((ofEnd, more) => ({ first, last: first + more, score: ofStart * ofEnd })),
      );
      // Several runs of tokens may make the same words, and their scores then add up.
      for (const { first, last, score } of candidates.sort(bestFirst).slice(0, 2 * topK + 10)) {
        const span = spanOfWords(context, located, firsts[i] + first, firsts[i] + last, score);
        const known = answers.get(span.text.toLowerCase());
        answers.set(span.text.toLowerCase(), known ? { ...known, score: known.score + score } : span);
      }
    }
    const none = allowEmpty ? [{ text: "", start: 0, end: 0, score: ofNone }] : [];
    return [...answers.values(), ...none].sort(bestFirst).slice(0, topK);
  }
}

limitMethods(QuestionAnswerer.prototype, { tokenize: 2, answer: 3 });

const bestFirst = (a: { score: number }, b: { score: number }): number => b.score - a.score;

export function openQuestionAnswerer(...sources: Sources): Promise<OpenedQuestionAnswerer> {
  const [, , spec] = sources;
  return openEncoder(
    sources,
    {
      kind: "question answerer",
      buildHead: (weights) => tokenHeadOf(spec, weights, "qa_outputs", 2),
      describe: () => ({}),
    },
    (opened, loaded): QuestionAnswerer => new QuestionAnswerer(opened, loaded),
  );
}
