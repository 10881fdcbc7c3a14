// Chooses the sequences of each step, and which of them hold blocks when there are too few for all.
import { BlockManager } from "./block-manager.js";
import type { Sequence } from "./sequence.js";

/** A prompt is prefilled in steps of at most this many tokens. */
export const PREFILL_CHUNK = 256;
/** Half as many where others decode in the step, since they wait for it. */
const MIXED_PREFILL_CHUNK = 128;
/** The rows of a card's tile. */
const MOST_DECODES = 32;

/** A sequence, and how many of its tokens a step adds to the KV cache. */
export interface Turn {
  readonly sequence: Sequence;
  readonly count: number;
  /** The sequence's, when the step began. If it has more when the step ends, the step's work is lost. */
  readonly preemptions: number;
}

export class Scheduler {
  readonly blocks: BlockManager;
  /** Oldest first. One with no blocks is waiting, and the others are running. */
  readonly sequences = new Set<Sequence>();
  #turns = 0;

  /** `lanes` is how many steps may be under way at once, one on each chip. */
  constructor(
    public blockLimit: number,
    private readonly lanes = 1,
  ) {
    this.blocks = new BlockManager(blockLimit);
  }

  get running(): Sequence[] {
    return [...this.sequences].filter(({ blockTable }) => blockTable.length > 0);
  }

  /** Whether some reader is waiting for a step. */
  get isAwaited(): boolean {
    return [...this.sequences].some(({ isAwaited }) => isAwaited);
  }

  add(sequence: Sequence): void {
    this.sequences.add(sequence);
  }

  remove(sequence: Sequence): void {
    if (!this.sequences.delete(sequence)) return;
    this.blocks.release(sequence, sequence.cached);
    this.blocks.limit = this.blockLimit;
  }

  /** At most one chunk of a prompt, which comes first, and one token of each of the others. The longest wait wins. */
  schedule(): Turn[] {
    for (const sequence of this.running) this.#keepRunning(sequence);
    this.#admit();
    // Another may have prefilled more of the same prompt since.
    const idle = this.running.filter(({ isStepping }) => !isStepping);
    for (const sequence of idle) if (sequence.uncached > 1) this.#reuse(sequence);

    const ready = idle.filter(({ isPaused }) => !isPaused).sort((a, b) => a.lastTurn - b.lastTurn);
    const chosen = ready[0]?.isAlone ? [ready[0]] : ready.filter(({ isAlone }) => !isAlone);
    const share = Math.ceil((this.running.length - idle.length + ready.length) / this.lanes);
    const decoding = chosen.filter(({ uncached }) => uncached === 1).slice(0, Math.min(share, MOST_DECODES));
    const prefilling = chosen.filter(({ uncached }) => uncached > 1).slice(0, 1);
    const chunk = decoding.length > 0 ? MIXED_PREFILL_CHUNK : PREFILL_CHUNK;
    return [...prefilling, ...decoding].map((sequence) => {
      sequence.lastTurn = ++this.#turns;
      return { sequence, count: Math.min(sequence.uncached, chunk), preemptions: sequence.preemptions };
    });
  }

  /** After a step has added so many of a sequence's tokens to the KV cache. */
  advance(sequence: Sequence, count: number): void {
    this.blocks.publish(sequence, sequence.cached, sequence.cached + count);
    sequence.cached += count;
  }

  /** It waits again, and then prefills those of its tokens so far that are no longer cached. */
  preempt(sequence: Sequence): void {
    this.blocks.release(sequence, sequence.cached);
    sequence.cached = 0;
    sequence.preemptions++;
  }

  /** Makes do with a cache of only this capacity, by preempting the sequences that have blocks beyond it. */
  shrinkTo(capacity: number): void {
    for (const sequence of this.running)
      if (sequence.blockTable.some((block) => block > capacity)) this.preempt(sequence);
    this.blocks.truncate(capacity);
  }

  /** For its next token it takes the blocks of a paused sequence, or else of the youngest, which may be itself. */
  #keepRunning(sequence: Sequence): void {
    while (sequence.blockTable.length > 0 && !sequence.isPaused && !this.#makeRoomFor(sequence))
      this.preempt(this.running.at(-1) as Sequence);
  }

  /** In order of age, so that short prompts cannot keep a long one out. */
  #admit(): void {
    for (const sequence of this.sequences) {
      if (sequence.blockTable.length > 0 || !sequence.isAwaited) continue;
      const cached = this.blocks.resume(sequence);
      if (!this.#makeRoomFor(sequence)) {
        this.blocks.release(sequence, cached);
        return;
      }
      sequence.skipTo(cached);
    }
  }

  #makeRoomFor({ blockTable, tokens }: Sequence): boolean {
    while (!this.blocks.extend(blockTable, tokens.length)) {
      const paused = this.running.findLast(({ isPaused }) => isPaused);
      if (!paused) return false;
      this.preempt(paused);
    }
    return true;
  }

  #reuse(sequence: Sequence): void {
    sequence.skipTo(this.blocks.reuse(sequence, sequence.cached));
  }
}
