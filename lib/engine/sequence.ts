import type { Sampler } from "./sampling.js";
import type { Span } from "./step.js";

/** A sequence shares the steps that others ask for, until it is this many tokens ahead of its reader. */
const MOST_UNREAD = 16;

/** One generation: its tokens, how far the KV cache has come, and how far its reader has. */
export class Sequence {
  readonly tokens: number[];
  readonly blockTable: number[] = [];
  /** How many of the tokens are in the KV cache. */
  cached = 0;
  /** The turns of all sequences are numbered in order. */
  lastTurn = 0;
  /** A step failed with it and others, so it has steps of its own. */
  isAlone = false;
  /** It will get no more tokens. */
  hasEnded = false;
  #read: number;
  #failure?: { readonly reason: unknown };
  #wakeReader?: () => void;

  constructor(
    prompt: readonly number[],
    readonly sampler: Sampler,
    private readonly maxLength: number,
    private readonly endIds: readonly number[],
  ) {
    this.tokens = [...prompt];
    this.#read = prompt.length;
  }

  get uncached(): number {
    return this.tokens.length - this.cached;
  }

  /** Whether its reader is waiting for a token. */
  get isAwaited(): boolean {
    return this.#wakeReader !== undefined;
  }

  get isPaused(): boolean {
    return this.tokens.length - this.#read >= MOST_UNREAD;
  }

  /** The next tokens for the KV cache, up to `count`. */
  span(count: number): Span {
    const { tokens, cached, blockTable } = this;
    return { ids: tokens.slice(cached, cached + count), start: cached, blockTable: [...blockTable] };
  }

  append(token: number): void {
    this.hasEnded = this.tokens.push(token) >= this.maxLength || this.endIds.includes(token);
    this.#wake();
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
