// Which blocks of the KV cache each sequence has. It only counts: kv-cache.ts holds the memory.
import { BLOCK_KEYS } from "../ir/ops/attention.js";

/** No sequence gets this block. The rows that fill up a step are stored there, and never read. */
export const SPARE_BLOCK = 0;

export const blocksFor = (tokens: number): number => Math.ceil(tokens / BLOCK_KEYS);

export class BlockManager {
  /** The blocks from 1 to this have been handed out, so the cache must have them. */
  highest = 0;
  #free: number[] = [];

  /** `limit` is the most blocks that sequences may hold between them. */
  constructor(public limit: number) {}

  get used(): number {
    return this.highest - this.#free.length;
  }

  /** Lengthens a block table to hold so many tokens, if there is room. A sequence that is alone may pass the limit. */
  extend(blockTable: number[], tokens: number): boolean {
    const missing = blocksFor(tokens) - blockTable.length;
    if (missing > 0 && this.used + missing > this.limit && this.used > blockTable.length) return false;
    for (let i = 0; i < missing; i++) blockTable.push(this.#free.pop() ?? ++this.highest);
    return true;
  }

  /** Empties a block table. Its blocks go out again in the same order, as neighbours are quicker to read. */
  release(blockTable: number[]): void {
    for (const block of blockTable.splice(0).reverse()) this.#free.push(block);
  }

  /** Forgets the blocks after the first `count`, which no sequence may hold. */
  truncate(count: number): void {
    this.highest = Math.min(this.highest, count);
    this.#free = this.#free.filter((block) => block <= count);
  }
}
