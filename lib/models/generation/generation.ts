import { A_COUNT, A_NON_NEGATIVE, checkOptions } from "../../arguments.js";
import { TenstileError } from "../../errors.js";
import { A_SIGNAL } from "../model.js";
import { sharingOf } from "../sharing.js";
import type { Tokenizer } from "../tokenizer.js";
import type { Defaults } from "./defaults.js";
import { isGreedy, sampler } from "./sampling.js";
import { Sequence, type Stepper, TOKENS_PER_STEP } from "./sequence.js";
import { Detokenizer, StopFilter } from "./text.js";

/** Where one is not given, the model's generation_config.json decides. */
export interface GenerateOptions {
  /** 256 if the model does not say. */
  readonly maxTokens?: number;
  /** Divides the logits. With 0, as for a model that does not ask for sampling, the likeliest token is always taken. */
  readonly temperature?: number;
  /** Draws only from the fewest likeliest tokens whose probabilities add up to this. */
  readonly topP?: number;
  /** The same seed draws the same tokens from the same logits. */
  readonly seed?: number;
  /** The text ends before the first of these. */
  readonly stop?: string | readonly string[];
  /** Stops the work, and makes the iteration reject with the signal's reason. */
  readonly signal?: AbortSignal;
}

/** What a generation needs of its model. */
export interface Author {
  readonly stepper: Stepper;
  readonly tokenizer: Tokenizer;
  readonly endIds: readonly number[];
  readonly defaults: Defaults;
  checkOpen(where: string): void;
}

type TokenizePrompt = (signal?: AbortSignal) => Promise<readonly number[]>;

const isStop = (stop: unknown): boolean => typeof stop === "string" && stop !== "" && stop.isWellFormed();

const CHECKS = {
  maxTokens: A_COUNT,
  temperature: A_NON_NEGATIVE,
  topP: ["a number from 0 to 1", (value: unknown) => typeof value === "number" && value >= 0 && value <= 1],
  seed: ["a whole number", Number.isInteger],
  stop: ["a string or an array of strings, none empty", (value: unknown) => [value].flat().every(isStop)],
  signal: A_SIGNAL,
} as const;

/** New text, piece by piece. Nothing is computed until it is iterated, and leaving the loop frees what it holds. */
export class Generation implements AsyncIterable<string> {
  /** Known once the loop has begun. */
  promptTokens = 0;
  /** So far, an end-of-text token included. */
  completionTokens = 0;
  /** Once it has ended: "stop" for an end-of-text token or a stop string, "length" for `maxTokens` or a full context. */
  finishReason?: "stop" | "length";
  readonly #author: Author;
  readonly #tokenizePrompt: TokenizePrompt;
  readonly #options: Defaults & GenerateOptions;
  readonly #pieces = this.#write();

  /** @internal */
  constructor(author: Author, tokenizePrompt: TokenizePrompt, options: GenerateOptions) {
    author.checkOpen("generate");
    const { defaults } = author;
    const {
      maxTokens = defaults.maxTokens,
      temperature = defaults.temperature,
      topP = defaults.topP,
      stop = defaults.stop,
      seed,
      signal,
    } = checkOptions("generate", options, CHECKS);
    this.#options = { ...defaults, maxTokens, temperature, topP, stop: [stop].flat(), seed, signal };
    this.#author = author;
    this.#tokenizePrompt = tokenizePrompt;
  }

  [Symbol.asyncIterator](): AsyncIterator<string> {
    return this.#pieces;
  }

  async *#write(): AsyncGenerator<string> {
    const { tokenizer, endIds } = this.#author;
    const prompt = await this.#readPrompt();
    const detokenizer = new Detokenizer(tokenizer, prompt);
    const filter = new StopFilter(this.#options.stop);
    let hasEnded = false;
    for await (const id of this.#tokensAfter(prompt)) {
      this.completionTokens++;
      hasEnded = endIds.includes(id);
      if (hasEnded) break;
      const special = tokenizer.specialTokens.get(id);
      const piece = special ? filter.pushSpecial(special) : filter.push(await detokenizer.push(id));
      if (piece) yield piece;
      if (filter.hasStopped) break;
    }
    const rest = filter.hasStopped ? "" : filter.push(await detokenizer.flush()) + filter.flush();
    this.finishReason = hasEnded || filter.hasStopped ? "stop" : "length";
    if (rest) yield rest;
  }

  async #readPrompt(): Promise<readonly number[]> {
    const prompt = await this.#tokenizePrompt(this.#options.signal);
    const { positions } = this.#author.stepper.spec;
    this.promptTokens = prompt.length;
    if (prompt.length > 0 && prompt.length < positions) return prompt;
    const message = `generate: the prompt has ${prompt.length} tokens, and this model takes 1 to ${positions - 1}`;
    throw new TenstileError("OUT_OF_RANGE", message);
  }

  async *#tokensAfter(prompt: readonly number[]): AsyncGenerator<number> {
    const { stepper } = this.#author;
    const { maxTokens, signal } = this.#options;
    const draw = isGreedy(this.#options) ? undefined : sampler(this.#options, prompt);
    const sequence = new Sequence(stepper);
    const inTurn = <Result>(step: () => Promise<Result>): Promise<Result> =>
      sharingOf(stepper.device).step(() => {
        this.#author.checkOpen("generate");
        signal?.throwIfAborted();
        return step();
      });
    try {
      sequence.reserve(this.promptTokens + 1);
      let unread = prompt;
      for (let left = Math.min(maxTokens, stepper.spec.positions - this.promptTokens); left > 0; ) {
        const ids = unread.slice(0, TOKENS_PER_STEP);
        unread = unread.slice(TOKENS_PER_STEP);
        const isDrawn = draw && unread.length === 0;
        const next = isDrawn
          ? draw(await inTurn(() => sequence.logitsAfter(ids)))
          : await inTurn(() => sequence.likeliestAfter(ids));
        if (unread.length > 0) continue;
        signal?.throwIfAborted();
        yield next;
        unread = [next];
        left--;
      }
    } finally {
      sequence.dispose();
    }
  }
}
