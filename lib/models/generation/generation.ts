import type { Engine, TokenRequest } from "../../engine/engine.js";
import type { Scored, Scores } from "../../engine/sampling.js";
import type { Notes } from "../../engine/sequence.js";
import { TenstileError } from "../../support/errors.js";
import { offeredTools, readConstraints } from "../grammar/grammar.js";
import type { Guides } from "../grammar/guides.js";
import type { Tokenizer } from "../tokenizer.js";
import { bytesOf, type Vocabulary } from "../tokenizing/vocabulary.js";
import type { CallFormat } from "../tools/call-format.js";
import { type CallDelta, CallReader } from "../tools/call-reader.js";
import type { ToolCall } from "../tools/tool.js";
import type { Defaults } from "./defaults.js";
import type { GenerateOptions } from "./options.js";
import { Detokenizer, Speller, StopFilter } from "./text.js";

/** A token, and the logarithm of the probability that the model gave it, before any option changed that. */
export interface TokenLogprob {
  readonly id: number;
  /** Its text, with U+FFFD for a part of a character. */
  readonly token: string;
  readonly bytes: readonly number[];
  readonly logprob: number;
}

/** One token of an answer, with the likeliest at its place. */
export interface Logprobs extends TokenLogprob {
  readonly top: readonly TokenLogprob[];
}

/** What an answer has gained. It has text or a part of a call, or at the end perhaps neither. */
export interface Delta {
  readonly text?: string;
  readonly call?: CallDelta;
  readonly logprobs?: readonly Logprobs[];
}

/** What a generation needs of its model. */
export interface LanguageModel {
  readonly engine: Engine;
  readonly tokenizer: Tokenizer;
  readonly guides: Guides;
  readonly endIds: readonly number[];
  readonly defaults: Defaults;
  checkOpen(where: string): void;
}

type TokenizePrompt = (signal?: AbortSignal) => Promise<readonly number[]>;

/**
 * The new text of one `generate` call, to be read once with `for await`. Nothing is computed until the loop begins, and
 * leaving the loop frees what it holds.
 */
export class Generation implements AsyncIterable<string> {
  /** How many tokens the prompt has. It is 0 until the loop has begun. */
  promptTokens = 0;
  /** How many of those came from the prefix cache. */
  cachedTokens = 0;
  /** How many tokens have been generated so far, an end-of-text token included. */
  completionTokens = 0;
  /** Why it ended, once it has: "length" at `maxTokens` or a full context, "tool_calls" after calls, and otherwise "stop". */
  finishReason?: "stop" | "length" | "tool_calls";
  /** The calls of tools that are whole so far. */
  toolCalls: readonly ToolCall[] = [];
  /** For each token so far but an end-of-text token, if the option asks for them. */
  readonly logprobs: Logprobs[] = [];
  /** @internal In place of the pieces of text. */
  readonly deltas = this.#generate();
  readonly #model: LanguageModel;
  readonly #tokenizePrompt: TokenizePrompt;
  readonly #options: Omit<Defaults, "stop" | "logitBias"> & GenerateOptions;
  readonly #grammarFor: ReturnType<typeof readConstraints>;
  readonly #pieces = this.#texts();

  /** @internal The options have been checked. */
  constructor(model: LanguageModel, tokenizePrompt: TokenizePrompt, options: GenerateOptions) {
    model.checkOpen("generate");
    const { stop = model.defaults.stop, logitBias } = options;
    this.#options = { ...model.defaults, ...options, stop: [stop].flat(), logitBias: { ...logitBias } };
    this.#grammarFor = readConstraints(options);
    this.#model = model;
    this.#tokenizePrompt = tokenizePrompt;
  }

  /** Gives pieces of whole characters, with no special tokens. A prompt that fills the context throws `OUT_OF_RANGE`. */
  [Symbol.asyncIterator](): AsyncIterator<string> {
    return this.#pieces;
  }

  async *#texts(): AsyncGenerator<string> {
    for await (const { text } of this.deltas) if (text) yield text;
  }

  async *#generate(): AsyncGenerator<Delta> {
    const { engine, tokenizer, guides, endIds } = this.#model;
    const { logprobs, schema, stop = [], maxTokens } = this.#options;
    const prompt = await this.#readPrompt();
    const spelling = this.#grammarFor || logprobs !== undefined ? await tokenizer.spelling() : undefined;
    const format = this.#callFormat(spelling?.callFormat);
    this.#model.checkOpen("generate");
    const guide = spelling && this.#grammarFor && guides.guide(this.#grammarFor(format), spelling.vocabulary);
    const detokenizer = guide ? new Speller(spelling.vocabulary) : new Detokenizer(tokenizer, prompt);
    const calls = format && new CallReader(format, schema !== undefined);
    this.toolCalls = calls?.calls ?? [];
    const filter = new StopFilter([stop].flat());
    const notes: Notes = { cachedTokens: 0, scores: [] };

    let reported = 0;
    const withLogprobs = (delta: Delta): Delta => {
      const fresh = this.logprobs.slice(reported);
      reported += fresh.length;
      return fresh.length > 0 ? { ...delta, logprobs: fresh } : delta;
    };
    function* deltasOf(piece: string): Iterable<Delta> {
      for (const part of calls?.push(piece) ?? [piece]) {
        // No stop string goes on past the start of a call.
        const text = typeof part === "string" ? filter.push(part) : filter.flush();
        if (text) yield withLogprobs({ text });
        if (filter.hasStopped) return;
        if (typeof part !== "string") yield withLogprobs({ call: part });
      }
    }

    let hasEnded = false;
    for await (const id of engine.generate({ ...this.#requestFor(prompt), guide, notes })) {
      this.cachedTokens = notes.cachedTokens;
      this.completionTokens++;
      hasEnded = endIds.includes(id);
      if (hasEnded) break;
      const scores = notes.scores.shift();
      if (spelling && scores) this.logprobs.push(spelled(scores, spelling.vocabulary, tokenizer));
      const special = guide ? undefined : tokenizer.specialTokens.get(id);
      const text = special && filter.pushSpecial(special);
      if (text) yield withLogprobs({ text });
      if (!special) yield* deltasOf(detokenizer.push(id));
      if (filter.hasStopped) break;
    }
    const rest = filter.hasStopped
      ? ""
      : filter.push(detokenizer.flush() + (calls?.flush() ?? "")) + filter.flush();
    const room = Math.min(maxTokens, engine.runner.shape.maxPositions - prompt.length);
    if (!hasEnded && !filter.hasStopped && this.completionTokens >= room) this.finishReason = "length";
    else this.finishReason = this.toolCalls.length > 0 ? "tool_calls" : "stop";
    if (rest || reported < this.logprobs.length) yield withLogprobs({ text: rest });
  }

  async #readPrompt(): Promise<readonly number[]> {
    const prompt = await this.#tokenizePrompt(this.#options.signal);
    const { maxPositions } = this.#model.engine.runner.shape;
    this.promptTokens = prompt.length;
    if (prompt.length > 0 && prompt.length < maxPositions) return prompt;
    const message = `generate: the prompt has ${prompt.length} tokens, and this model takes 1 to ${maxPositions - 1}`;
    throw new TenstileError("OUT_OF_RANGE", message);
  }

  #callFormat(format?: CallFormat): CallFormat | undefined {
    if (offeredTools(this.#options).length === 0) return undefined;
    if (format) return format;
    throw new TenstileError(
      "UNSUPPORTED",
      "generate: this model's chat template does not write a tool call as a name and then JSON",
    );
  }

  #requestFor(prompt: readonly number[]): TokenRequest {
    const { maxTokens, cacheKey, signal, topK, logitBias = {} } = this.#options;
    const sampling = {
      ...this.#options,
      topK: topK || Infinity,
      logitBias: Object.entries(logitBias).map(([id, bias]): [number, number] => [Number(id), bias]),
    };
    return { prompt, maxTokens, endIds: this.#model.endIds, sampling, cacheKey, signal };
  }
}

function spelled({ top, ...chosen }: Scores, vocabulary: Vocabulary, { specialTokens }: Tokenizer): Logprobs {
  function spell({ id, logprob }: Scored): TokenLogprob {
    const bytes = Buffer.from(specialTokens.get(id) ?? bytesOf(vocabulary, id));
    return { id, token: bytes.toString(), bytes: [...bytes], logprob };
  }
  return { ...spell(chosen), top: top.map(spell) };
}
