// Which blocks of the KV cache each sequence has, and which prefixes they hold. It only counts: kv-cache.ts
// holds the memory.
import { BLOCK_KEYS } from "../ir/ops/attention.js";
import { capacityFor } from "./kv-cache.js";

/** No sequence gets this block. The rows that fill up a step are stored there, and never read. */
export const SPARE_BLOCK = 0;

export const blocksFor = (tokens: number): number => Math.ceil(tokens / BLOCK_KEYS);

/** What decides the contents of a sequence's blocks. */
export interface Holder {
  readonly blockTable: number[];
  readonly tokens: readonly number[];
  /** Only sequences of one scope share blocks. */
  readonly scope: string;
}

/** A block's key is its very tokens and the serial of the block before it, so no two prefixes can be confused. */
interface Prefix {
  readonly key: string;
  readonly serial: number;
}

export class BlockManager {
  /** The blocks from 1 to this have been handed out, so the cache must have them. */
  highest = 0;
  /** The cache grows to this many blocks before it gives up a prefix. */
  roomForPrefixes: number;
  #free: number[] = [];
  /** By block, how many sequences hold it. */
  readonly #holders: number[] = [];
  readonly #prefixes = new Map<number, Prefix>();
  readonly #byKey = new Map<string, number>();
  /** The blocks that hold a prefix for nobody, with the one that has waited longest first. */
  readonly #idle = new Set<number>();
  #serials = 0;

  /** `limit` is the most blocks that sequences may hold between them. */
  constructor(public limit: number) {
    this.roomForPrefixes = limit / 8;
  }

  get used(): number {
    return this.highest - this.#free.length - this.#idle.size;
  }

  get idle(): number {
    return this.#idle.size;
  }

  /** Lengthens a block table to hold so many tokens, if there is room. A sequence that is alone may pass the limit. */
  extend(blockTable: number[], tokens: number): boolean {
    const missing = blocksFor(tokens) - blockTable.length;
    if (missing > 0 && this.used + missing > this.limit && this.used > blockTable.length) return false;
    for (let i = 0; i < missing; i++) blockTable.push(this.#hold(this.#free.pop() ?? this.#freshBlock()));
    return true;
  }

  /**
   * Gives a sequence the blocks that are known to follow its first `cached` tokens, and says how many it has then. The
   * last token is left, since its logits are not kept.
   */
  reuse(holder: Holder, cached: number): number {
    let index = Math.floor(cached / BLOCK_KEYS);
    while ((index + 1) * BLOCK_KEYS < holder.tokens.length && this.#adopt(holder, index)) index++;
    return Math.max(cached, index * BLOCK_KEYS);
  }

  /**
   * The same for a sequence with no blocks. It also takes over the last block of one that has ended, if it goes on from
   * all of that one's tokens, as the next turn of a chat does.
   */
  resume(holder: Holder): number {
    const whole = this.reuse(holder, 0);
    const index = holder.blockTable.length;
    for (let end = Math.min(whole + BLOCK_KEYS, holder.tokens.length) - 1; whole > 0 && end > whole; end--) {
      const tail = this.#byKey.get(this.#keyOf(holder, index, end));
      if (tail === undefined) continue;
      this.#forget(tail);
      holder.blockTable.push(this.#hold(tail));
      return end;
    }
    return whole;
  }

  /** Offers others the blocks that a step has filled, between two counts of cached tokens. */
  publish(holder: Holder, before: number, after: number): void {
    for (let index = Math.floor(before / BLOCK_KEYS); (index + 1) * BLOCK_KEYS <= after; index++) {
      if (!this.#adopt(holder, index)) this.#remember(holder.blockTable[index], this.#keyOf(holder, index));
    }
  }

  /** Empties a block table from its end, so a prefix outlasts what follows it, and neighbours go out again together. */
  release(holder: Holder, cached: number): void {
    const index = Math.floor(cached / BLOCK_KEYS);
    const tail = index > 0 && cached % BLOCK_KEYS > 0 ? this.#keyOf(holder, index, cached) : undefined;
    if (tail !== undefined && !this.#byKey.has(tail)) this.#remember(holder.blockTable[index], tail);
    for (const block of holder.blockTable.splice(0).reverse()) this.#drop(block);
  }

  /** Forgets the blocks after the first `count`, which no sequence may hold. */
  truncate(count: number): void {
    for (const block of this.#idle) if (block > count) this.#forget(block);
    this.highest = Math.min(this.highest, count);
    this.#free = this.#free.filter((block) => block <= count);
  }

  #keyOf({ blockTable, tokens, scope }: Holder, index: number, end = (index + 1) * BLOCK_KEYS): string {
    const before = index === 0 ? JSON.stringify(scope) : this.#prefixes.get(blockTable[index - 1])?.serial;
    return `${before} ${tokens.slice(index * BLOCK_KEYS, end)}`;
  }

  #adopt(holder: Holder, index: number): boolean {
    const known = this.#byKey.get(this.#keyOf(holder, index));
    if (known === undefined) return false;
    const own = holder.blockTable[index];
    holder.blockTable[index] = this.#hold(known);
    if (own !== undefined) this.#drop(own);
    return true;
  }

  #freshBlock(): number {
    const [oldest] = this.#idle;
    const room = Math.min(this.limit, Math.max(this.roomForPrefixes, capacityFor(this.highest)));
    if (oldest === undefined || this.highest < room) return ++this.highest;
    this.#forget(oldest);
    return oldest;
  }

  #hold(block: number): number {
    this.#idle.delete(block);
    this.#holders[block] = (this.#holders[block] ?? 0) + 1;
    return block;
  }

  #drop(block: number): void {
    if (--this.#holders[block] > 0) return;
    if (this.#prefixes.has(block)) this.#idle.add(block);
    else this.#free.push(block);
  }

  #remember(block: number, key: string): void {
    this.#prefixes.set(block, { key, serial: this.#serials++ });
    this.#byKey.set(key, block);
  }

  #forget(block: number): void {
    this.#byKey.delete((this.#prefixes.get(block) as Prefix).key);
    this.#prefixes.delete(block);
    this.#idle.delete(block);
  }
}
