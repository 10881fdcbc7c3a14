/** A chip can be opened again on a worker that lives on, so a later driver goes on where the others stopped. */
const SHARED = { last: 0 };

/** The numbers of one driver's buffers, programs and plans. They have 32 bits, which a server uses up in weeks. */
export class Ids {
  readonly #inUse = new Set<number>();

  constructor(private readonly counter: { last: number } = SHARED) {}

  take(): number {
    const { counter } = this;
    do counter.last = (counter.last + 1) >>> 0;
    while (this.#inUse.has(counter.last));
    this.#inUse.add(counter.last);
    return counter.last;
  }

  giveBack(id: number): void {
    this.#inUse.delete(id);
  }
}
