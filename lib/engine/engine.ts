// Continuous batching: the generations of one model share its steps, and join and leave between any two.
import { isDeviceFault, TenstileError } from "../support/errors.js";
import { outsideScopes } from "../tensor/scope.js";
import { type DecoderRunner, releaseLogits } from "./decoder-runner.js";
import { capacityFor } from "./kv-cache.js";
import { Sampler, type Sampling } from "./sampling.js";
import { Scheduler, type Turn } from "./scheduler.js";
import { Sequence, type SequenceOptions } from "./sequence.js";
import { sharingOf } from "./sharing.js";

export interface TokenRequest extends SequenceOptions {
  readonly maxTokens: number;
  readonly sampling: Sampling;
  readonly signal?: AbortSignal;
}

/** How an engine's generations and KV cache stand. The last three count blocks. */
export interface EngineLoad {
  readonly running: number;
  readonly waiting: number;
  readonly used: number;
  /** They hold prefixes that no generation is using. */
  readonly idle: number;
  readonly limit: number;
}

/** An idle model keeps its prefixes for the next turn of a chat, but not for ever. */
const LONGEST_IDLE_MS = 300_000;

export class Engine {
  readonly scheduler: Scheduler;
  /** The steps that are under way, or waiting for the device: at most one for each chip. They never reject. */
  readonly #steps = new Set<Promise<void>>();
  /** One of them has yet to pass the first chip. */
  #isStarting = false;
  /** One of them has failed, so the cache is to be thrown away once the others have ended. */
  #isSpoiled = false;
  #idling?: NodeJS.Timeout;
  /** A reader may drop its tokens without leaving the loop. */
  readonly #dropped = new FinalizationRegistry<Sequence>((sequence) => this.#remove(sequence));

  constructor(readonly runner: DecoderRunner) {
    this.scheduler = new Scheduler(runner.cache.limit, runner.stages.length);
  }

  get load(): EngineLoad {
    const { sequences, running, blocks, blockLimit } = this.scheduler;
    const { used, idle } = blocks;
    return {
      running: running.length,
      waiting: sequences.size - running.length,
      used,
      idle,
      limit: blockLimit,
    };
  }

  /** Ends at an end token, `maxTokens` or a full context. To end sooner, leave the loop, which frees its blocks. */
  generate(request: TokenRequest): AsyncGenerator<number> {
    const { prompt, maxTokens, sampling, guide, signal } = request;
    const { maxPositions, shortContext = Infinity } = this.runner.shape;
    const sampler = new Sampler(sampling, prompt.length, this.runner.isOnCard, guide !== undefined);
    const sequence = new Sequence(
      request,
      sampler,
      Math.min(prompt.length + maxTokens, maxPositions),
      shortContext,
    );
    const tokens = this.#tokensOf(sequence, signal);
    this.#dropped.register(tokens, sequence, sequence);
    return tokens;
  }

  /** Fails every generation, and frees the KV cache. */
  async stop(reason: unknown): Promise<void> {
    for (const sequence of this.scheduler.sequences) this.#fail(sequence, reason);
    await Promise.all(this.#steps);
    this.#releaseCache();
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
      // The last to leave waits until the device is idle.
      if (this.scheduler.sequences.size === 0) await Promise.all(this.#steps);
    }
  }

  /** Its blocks are free at once. On each chip, a step that is still writing them ends before the next begins. */
  #remove(sequence: Sequence): void {
    sequence.close();
    this.scheduler.remove(sequence);
    this.#advance();
  }

  #fail(sequence: Sequence, reason: unknown): void {
    sequence.fail(reason);
    this.#remove(sequence);
  }

  /** A step runs only when some reader asks. It belongs to no reader's `scope`, which would dispose of the cache. */
  #advance(): void {
    const { scheduler, runner } = this;
    if (this.#steps.size === 0 && this.#isSpoiled) this.#releaseCache();
    if (this.#steps.size === 0 && scheduler.sequences.size === 0) this.#rest();
    if (
      this.#isStarting ||
      this.#isSpoiled ||
      this.#steps.size === runner.stages.length ||
      !scheduler.isAwaited
    )
      return;
    this.#isStarting = true;
    const step = outsideScopes(() => this.#step()).then((hasRun) => {
      this.#steps.delete(step);
      // If nothing could run, only the end of another step can change that.
      if (hasRun || this.#steps.size === 0) this.#advance();
    });
    this.#steps.add(step);
  }

  /** It is chosen only when the first chip is free, so that the latest sequences can join it. */
  async #step(): Promise<boolean> {
    const { scheduler, runner } = this;
    const endTurn = await sharingOf(runner.stages[0].device).beginStep();
    let hasTurn = true;
    const handOver = (): void => {
      if (hasTurn) this.#isStarting = false;
      hasTurn = false;
      endTurn();
    };
    const turns = this.#isSpoiled ? [] : scheduler.schedule();
    for (const { sequence } of turns) {
      sequence.isStepping = true;
      void sequence.guidance();
    }
    const spans = turns.map(({ sequence, count }) => sequence.span(count));
    const choices = turns.map(({ sequence, count }) =>
      count === sequence.uncached ? sequence.sampler.choiceAfter(sequence.tokens) : "likeliest",
    );
    try {
      if (turns.length === 0 || !(await this.#growCache())) return turns.length > 0;
      const results = await runner.run(spans, choices, () => {
        handOver();
        this.#advance();
      });
      for (const [row, turn] of turns.entries()) this.#finish(turn, results[row]);
      releaseLogits(results);
    } catch (error) {
      this.#recover(turns, error);
    } finally {
      for (const { sequence } of turns) sequence.isStepping = false;
      handOver();
    }
    return true;
  }

  #finish({ sequence, count, preemptions }: Turn, result: number | Float32Array): void {
    if (sequence.hasEnded || sequence.preemptions !== preemptions || this.#isSpoiled) return;
    this.scheduler.advance(sequence, count);
    if (sequence.uncached > 0) return;
    const guidance = sequence.guidance();
    if (!guidance || sequence.allowed) {
      this.#choose(sequence, result);
      return;
    }
    // The others do not wait for a slow grammar.
    sequence.isChoosing = true;
    const kept = typeof result === "number" ? result : result.slice();
    void guidance.then(() => {
      sequence.isChoosing = false;
      this.#choose(sequence, kept);
      this.#advance();
    });
  }

  #choose(sequence: Sequence, result: number | Float32Array): void {
    const { isLong } = sequence;
    try {
      if (typeof result === "number") sequence.append(result);
      else sequence.chooseFrom(result);
    } catch (error) {
      sequence.fail(error);
    }
    if (sequence.hasEnded) this.#remove(sequence);
    else if (sequence.isLong !== isLong) this.scheduler.preempt(sequence);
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
      const { capacity } = runner.cache;
      if (blocks.used <= capacity) blocks.roomForPrefixes = 0;
      else if (running.length === 1) this.#fail(running[0], error);
      else blocks.limit = Math.max(capacity, Math.floor(blocks.used / 2));
      scheduler.shrinkTo(capacity);
      return false;
    }
  }

  /** A failed step may have spoiled the cache. Its sequences go on apart, so that only the one at fault fails. */
  #recover(turns: readonly Turn[], error: unknown): void {
    const wasSpoiled = this.#isSpoiled;
    this.#isSpoiled = true;
    if (isDeviceFault(error)) for (const sequence of this.scheduler.sequences) this.#fail(sequence, error);
    else if (wasSpoiled) return;
    else if (turns.length === 1) this.#fail(turns[0].sequence, error);
    else for (const { sequence } of turns) sequence.isAlone = true;
  }

  /** With no generation left, the cache stays for a while if it holds a prefix and is within its budget. */
  #rest(): void {
    const { blocks, blockLimit } = this.scheduler;
    if (blocks.idle === 0 || this.runner.cache.capacity > capacityFor(blockLimit)) this.#emptyCache();
    else this.#idling = this.#idling?.refresh() ?? Engine.#releaseLater(new WeakRef(this));
  }

  /** The timer holds neither the model nor the process. */
  static #releaseLater(reference: WeakRef<Engine>): NodeJS.Timeout {
    return setTimeout(() => {
      const engine = reference.deref();
      if (engine?.scheduler.sequences.size === 0 && engine.#steps.size === 0) engine.#emptyCache();
    }, LONGEST_IDLE_MS).unref();
  }

  #emptyCache(): void {
    this.scheduler.shrinkTo(0);
    this.runner.cache.empty();
  }

  #releaseCache(): void {
    this.scheduler.shrinkTo(0);
    this.runner.cache.release();
    this.#isSpoiled = false;
  }
}
