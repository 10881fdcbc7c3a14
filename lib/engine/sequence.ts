import type { Holder } from "./block-manager.js";
import type { Sampler, Scores } from "./sampling.js";
import type { Span } from "./step.js";

/** A sequence shares the steps that others ask for, until it is this many tokens ahead of its reader. */
const MOST_UNREAD = 16;

/** Limits which tokens may come next, as a grammar does. */
export interface Guide {
  /** A bit for each token that may follow these of the answer, or nothing if none may. One call at a time. */
  allowedAfter(answer: readonly number[]): Promise<Uint32Array | undefined>;
  close(): void;
}

/** What the engine writes down for the reader, beside the tokens. */
export interface Notes {
  /** How many of the prompt's tokens came from the prefix cache. */
  cachedTokens: number;
  /** One for each token, if the sampling asks for them. */
  readonly scores: Scores[];
}

export interface SequenceOptions {
  /** At least one token, and fewer than the context holds. */
  readonly prompt: readonly number[];
  /** Any of these is the last token. */
  readonly endIds: readonly number[];
  readonly guide?: Guide;
  /** Only sequences with the same key share prefixes. */
  readonly cacheKey?: string;
  readonly notes?: Notes;
}

/** One generation: its tokens, how far the KV cache has come, and how far its reader has. */
export class Sequence implements Holder {
  readonly tokens: number[];
  readonly blockTable: number[] = [];
  /** How many of the tokens are in the KV cache. */
  cached = 0;
  /** The turns of all sequences are numbered in order. */
  lastTurn = 0;
  preemptions = 0;
  /** It is in a step that is under way. */
  isStepping = false;
  /** A step failed with it and others, so it has steps of its own. */
  isAlone = false;
  /** It has its logits, and is waiting for its guide. */
  isChoosing = false;
  /** It will get no more tokens. */
  hasEnded = false;
  /** The guide's answer for the next token, once it has come. */
  allowed?: { readonly tokens?: Uint32Array };
  #guidance?: Promise<void>;
  #read: number;
  /** The most tokens that have ever been cached. */
  #furthest = 0;
  #failure?: { readonly reason: unknown };
  #wakeReader?: () => void;

  constructor(
    private readonly options: SequenceOptions,
    readonly sampler: Sampler,
    private readonly maxLength: number,
    private readonly shortContext: number,
  ) {
    this.tokens = [...options.prompt];
    this.#read = this.tokens.length;
  }

  get uncached(): number {
    return this.tokens.length - this.cached;
  }

  /** Past its short context a model may encode every position anew, the earlier ones too. */
  get isLong(): boolean {
    return this.tokens.length > this.shortContext;
  }

  get scope(): string {
    return `${this.isLong} ${this.options.cacheKey ?? ""}`;
  }

  /** Whether its reader is waiting for a step. */
  get isAwaited(): boolean {
    return this.#wakeReader !== undefined && !this.isChoosing && !this.isStepping;
  }

  get isPaused(): boolean {
    return this.isChoosing || this.hasEnded || this.tokens.length - this.#read >= MOST_UNREAD;
  }

  /** The next tokens for the KV cache, up to `count`. */
  span(count: number): Span {
    const { tokens, cached, blockTable, isLong } = this;
    this.#furthest = Math.max(this.#furthest, cached + count);
    return { ids: tokens.slice(cached, cached + count), start: cached, blockTable: [...blockTable], isLong };
  }

  /** Notes that the prefix cache has all the tokens up to there. Its own work, which it finds again, does not count. */
  skipTo(cached: number): void {
    const gain = Math.min(cached, this.options.prompt.length) - this.#furthest;
    [this.cached, this.#furthest] = [cached, Math.max(this.#furthest, cached)];
    if (gain > 0 && this.options.notes) this.options.notes.cachedTokens += gain;
  }

  /** Settles once `allowed` is set or the sequence has failed. It is asked early, so that the guide works beside the step. */
  guidance(): Promise<void> | undefined {
    const { guide, prompt } = this.options;
    this.#guidance ??= guide?.allowedAfter(this.tokens.slice(prompt.length)).then(
      (tokens) => {
        this.allowed = { tokens };
      },
      (error) => this.fail(error),
    );
    return this.#guidance;
  }

  /** Its guide, if it has one, must have answered. */
  chooseFrom(logits: Float32Array): void {
    const { sampler, tokens, allowed } = this;
    if (this.hasEnded || (allowed && !allowed.tokens)) this.append();
    else this.append(sampler.choose(logits, tokens, allowed?.tokens, this.options.notes?.scores));
  }

  /** With no token it ends. */
  append(token?: number): void {
    this.hasEnded =
      token === undefined || this.tokens.push(token) >= this.maxLength || this.options.endIds.includes(token);
    this.allowed = this.#guidance = undefined;
    this.#wake();
  }

  close(): void {
    this.hasEnded = true;
    this.options.guide?.close();
  }

  /** Its reader gets this in place of any tokens that are still unread. */
  fail(reason: unknown): void {
    this.hasEnded = true;
    this.#failure ??= { reason };
    this.#wake();
  }

  /** The next token, or undefined after the last. It calls `ask` if it has to wait. */
  async read(ask: () => void): Promise<number | undefined> {
    if (!this.hasEnded && this.#read === this.tokens.length) {
      await new Promise<void>((resolve) => {
        this.#wakeReader = resolve;
        ask();
      });
    }
    if (this.#failure) throw this.#failure.reason;
    return this.tokens[this.#read++];
  }

  #wake(): void {
    this.#wakeReader?.();
    this.#wakeReader = undefined;
  }
}
