import type { Engine } from "../../engine/engine.js";
import { A_COUNT, A_FRACTION, A_NON_NEGATIVE, A_SIGNAL, checkOptions } from "../../support/arguments.js";
import { TenstileError } from "../../support/errors.js";
import type { Tokenizer } from "../tokenizer.js";
import type { Defaults } from "./defaults.js";
import { Detokenizer, StopFilter } from "./text.js";

/** The options of `generate`. Where one is not given, the model's generation_config.json decides. */
export interface GenerateOptions {
  /** The most tokens to generate, which is 256 if the model does not say. A full context also ends the text. */
  readonly maxTokens?: number;
  /** Divides the logits. With 0, as for a model that does not ask for sampling, the likeliest token is always taken. */
  readonly temperature?: number;
  /** Draws only from the fewest likeliest tokens whose probabilities add up to this. */
  readonly topP?: number;
  /** A whole number. The same seed gives the same text on the same device. By default it is random. */
  readonly seed?: number;
  /** The text ends before the first of these strings that turns up. */
  readonly stop?: string | readonly string[];
  /** Stops the work, and makes the iteration reject with the signal's reason. */
  readonly signal?: AbortSignal;
}

/** What a generation needs of its model. */
export interface LanguageModel {
  readonly engine: Engine;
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
  topP: A_FRACTION,
  seed: ["a whole number", Number.isInteger],
  stop: ["a string or an array of strings, none empty", (value: unknown) => [value].flat().every(isStop)],
  signal: A_SIGNAL,
} as const;

/**
 * The new text of one `generate` call, to be read once with `for await`. Nothing is computed until the loop begins, and
 * leaving the loop frees what it holds.
 */
export class Generation implements AsyncIterable<string> {
  /** How many tokens the prompt has. It is 0 until the loop has begun. */
  promptTokens = 0;
  /** How many tokens have been generated so far, an end-of-text token included. */
  completionTokens = 0;
  /** Why it ended, once it has: "stop" at an end-of-text token or a stop string, and otherwise "length". */
  finishReason?: "stop" | "length";
  readonly #model: LanguageModel;
  readonly #tokenizePrompt: TokenizePrompt;
  readonly #options: Defaults & GenerateOptions;
  readonly #pieces = this.#stream();

  /** @internal */
  constructor(model: LanguageModel, tokenizePrompt: TokenizePrompt, options: GenerateOptions) {
    model.checkOpen("generate");
    const { defaults } = model;
    const {
      maxTokens = defaults.maxTokens,
      temperature = defaults.temperature,
      topP = defaults.topP,
      stop = defaults.stop,
      seed,
      signal,
    } = checkOptions("generate", options, CHECKS);
    this.#options = { ...defaults, maxTokens, temperature, topP, stop: [stop].flat(), seed, signal };
    this.#model = model;
    this.#tokenizePrompt = tokenizePrompt;
  }

  /** Gives pieces of whole characters, with no special tokens. A prompt that fills the context throws `OUT_OF_RANGE`. */
  [Symbol.asyncIterator](): AsyncIterator<string> {
    return this.#pieces;
  }

  async *#stream(): AsyncGenerator<string> {
    const { tokenizer, endIds } = this.#model;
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
    const { maxPositions } = this.#model.engine.runner.shape;
    this.promptTokens = prompt.length;
    if (prompt.length > 0 && prompt.length < maxPositions) return prompt;
    const message = `generate: the prompt has ${prompt.length} tokens, and this model takes 1 to ${maxPositions - 1}`;
    throw new TenstileError("OUT_OF_RANGE", message);
  }

  #tokensAfter(prompt: readonly number[]): AsyncIterable<number> {
    const { maxTokens, signal } = this.#options;
    const { engine, endIds } = this.#model;
    this.#model.checkOpen("generate");
    return engine.generate({ prompt, maxTokens, endIds, sampling: this.#options, signal });
  }
}
