// Continuous batching: the generations of one model share its steps, and join and leave between any two.
import { isDeviceFault, TenstileError } from "../support/errors.js";
import { outsideScopes } from "../tensor/scope.js";
import type { DecoderRunner } from "./decoder-runner.js";
import { Sampler, type Sampling } from "./sampling.js";
import { Scheduler, type Turn } from "./scheduler.js";
import { Sequence } from "./sequence.js";
import { sharingOf } from "./sharing.js";

export interface TokenRequest {
  /** At least one token, and fewer than the context holds. */
  readonly prompt: readonly number[];
  readonly maxTokens: number;
  /** Any of these is the last token. */
  readonly endIds: readonly number[];
  readonly sampling: Sampling;
  readonly signal?: AbortSignal;
}

export class Engine {
  readonly scheduler: Scheduler;
  /** The step that is under way, or is waiting for the device. It never rejects. */
  #stepping?: Promise<void>;
  /** A reader may drop its tokens without leaving the loop. */
  readonly #dropped = new FinalizationRegistry<Sequence>((sequence) => this.#remove(sequence));

  constructor(readonly runner: DecoderRunner) {
    this.scheduler = new Scheduler(runner.cache.limit);
  }

  /** Ends at an end token, `maxTokens` or a full context. To end sooner, leave the loop, which frees its blocks. */
  generate({ prompt, maxTokens, endIds, sampling, signal }: TokenRequest): AsyncGenerator<number> {
    const sampler = new Sampler(sampling, prompt.length, this.runner.isOnCard);
    const maxLength = Math.min(prompt.length + maxTokens, this.runner.shape.maxPositions);
    const sequence = new Sequence(prompt, sampler, maxLength, endIds);
    const tokens = this.#tokensOf(sequence, signal);
    this.#dropped.register(tokens, sequence, sequence);
    return tokens;
  }

  /** Fails every generation, and frees the KV cache. */
  async stop(reason: unknown): Promise<void> {
    for (const sequence of this.scheduler.sequences) this.#fail(sequence, reason);
    this.#advance();
    await this.#stepping;
  }

  async *#tokensOf(sequence: Sequence, signal?: AbortSignal): AsyncGenerator<number> {
    signal?.throwIfAborted();
    const abort = (): void => this.#fail(sequence, signal?.reason);
    const next = (): Promise<number | undefined> => sequence.read(() => this.#advance());
    signal?.addEventListener("abort", abort);
    this.scheduler.add(sequence);
    try {
      for (let token = await next(); token !== undefined; token = await next()) yield token;
    } finally {
      signal?.removeEventListener("abort", abort);
      this.#dropped.unregister(sequence);
      this.#remove(sequence);
      // The last to leave waits until the cache is freed.
      if (this.scheduler.sequences.size === 0) await this.#stepping;
    }
  }

  /** Its blocks are free at once. A step that is still writing them ends before the next begins. */
  #remove(sequence: Sequence): void {
    sequence.hasEnded = true;
    this.scheduler.remove(sequence);
    this.#advance();
  }

  #fail(sequence: Sequence, reason: unknown): void {
    sequence.fail(reason);
    this.#remove(sequence);
  }

  /** A step runs only when some reader asks. It belongs to no reader's `scope`, which would dispose of the cache. */
  #advance(): void {
    if (this.#stepping) return;
    if (this.scheduler.sequences.size === 0) this.#releaseCache();
    if (!this.scheduler.isAwaited) return;
    const step = outsideScopes(() => sharingOf(this.runner.placement.device).step(() => this.#step()));
    this.#stepping = step.then(() => {
      this.#stepping = undefined;
      this.#advance();
    });
  }

  async #step(): Promise<void> {
    const turns = this.scheduler.schedule();
    if (turns.length === 0) return;
    const spans = turns.map(({ sequence, count }) => sequence.span(count));
    const choices = turns.map(({ sequence, count }) =>
      count === sequence.uncached ? sequence.sampler.choiceAfter(sequence.tokens) : "likeliest",
    );
    try {
      if (!(await this.#growCache())) return;
      const results = await this.runner.run(spans, choices);
      for (const [row, turn] of turns.entries()) this.#finish(turn, results[row]);
    } catch (error) {
      this.#recover(turns, error);
    }
  }

  #finish({ sequence, count }: Turn, result: number | Float32Array): void {
    sequence.cached += count;
    if (sequence.hasEnded || sequence.uncached > 0) return;
    try {
      sequence.append(typeof result === "number" ? result : sequence.sampler.choose(result, sequence.tokens));
    } catch (error) {
      sequence.fail(error);
    }
    if (sequence.hasEnded) this.#remove(sequence);
  }

  /** With no memory for that, fewer sequences run at once until one ends. One that does not fit alone fails. */
  async #growCache(): Promise<boolean> {
    const { scheduler, runner } = this;
    const { blocks, running } = scheduler;
    try {
      await runner.cache.reserve(blocks.highest);
      return true;
    } catch (error) {
      if (!(error instanceof TenstileError && error.code === "OUT_OF_MEMORY")) throw error;
      if (running.length === 1) this.#fail(running[0], error);
      else blocks.limit = Math.max(runner.cache.capacity, Math.floor(blocks.used / 2));
      scheduler.shrinkTo(runner.cache.capacity);
      return false;
    }
  }

  /** A failed step may have spoiled the cache. Its sequences go on apart, so that only the one at fault fails. */
  #recover(turns: readonly Turn[], error: unknown): void {
    if (isDeviceFault(error)) for (const sequence of this.scheduler.sequences) this.#fail(sequence, error);
    else if (turns.length === 1) this.#fail(turns[0].sequence, error);
    else for (const { sequence } of turns) sequence.isAlone = true;
    this.#releaseCache();
  }

  #releaseCache(): void {
    this.scheduler.shrinkTo(0);
    this.runner.cache.release();
  }
}
