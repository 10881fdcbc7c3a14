// Bounds on a string's length, which are kept by counting. In the grammar they would take 35 ms a character to compile.
import { bytesOf, type Vocabulary } from "../tokenizing/vocabulary.js";
import type { Lengths } from "./rules.js";

const [QUOTE, BACKSLASH, U] = Buffer.from('"\\u');
/** Where an escape stands just after its backslash. Otherwise it is the number of hexadecimal digits to come. */
const BEGUN = -1;

/** How far a JSON string has come, from just after its opening quote. */
export class StringCounter {
  isClosed = false;

  constructor(
    private readonly lengths: Lengths,
    private count = 0,
    private escaping = 0,
  ) {}

  /** Says whether the string is still within its bounds. */
  add(bytes: Uint8Array): boolean {
    for (const byte of bytes) {
      if (this.escaping === BEGUN) this.escaping = byte === U ? 4 : 0;
      else if (this.escaping > 0) this.escaping--;
      else if (byte === QUOTE) {
        this.isClosed = true;
        return this.count >= this.lengths[0];
      } else if (byte >> 6 !== 2) {
        if (byte === BACKSLASH) this.escaping = BEGUN;
        if (++this.count > this.lengths[1]) return false;
      }
    }
    return true;
  }

  /** Clears the bit of each token that would break a bound. */
  restrict(allowed: Uint32Array, vocabulary: Vocabulary): void {
    const [least, most] = this.lengths;
    if (this.count >= least && this.count + vocabulary.longest <= most) return;
    for (let id = 0; id < vocabulary.ends.length; id++) {
      const bit = 1 << (id & 31);
      if (
        allowed[id >> 5] & bit &&
        !new StringCounter(this.lengths, this.count, this.escaping).add(bytesOf(vocabulary, id))
      )
        allowed[id >> 5] &= ~bit;
    }
  }
}
