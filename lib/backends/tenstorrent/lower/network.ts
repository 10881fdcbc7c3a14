// A bitonic sorting network, cut into launches. It compares elements whose positions differ in one bit.

/** The bits of a position within a tile. */
export const TILE_BITS = 10;
/** No position has this bit, so a round with it for a direction reverses nothing. */
const ASCENDING = 31;

/** Comparisons across each of `bits` in turn. Where a position has `directionBit`, the greater goes first. */
export interface Round {
  readonly bits: number[];
  readonly directionBit: number;
}

/** The rounds of one launch. It works on single tiles, or on pairs whose positions differ in `pairBit`. */
export interface Stage {
  readonly rounds: Round[];
  pairBit?: number;
  /** Only the first `2 ** liveBits` elements of each row still matter. */
  readonly liveBits: number;
  /** Whether the second tile of each pair matters no more afterwards. */
  halves: boolean;
}

export function bitsFor(length: number): number {
  return 32 - Math.clz32(length - 1);
}

/** Brings the least `2 ** runBits` of each row of `2 ** rowBits` to its start, in order. */
export function networkFor(rowBits: number, runBits: number): Stage[] {
  let stage: Stage = { rounds: [], liveBits: rowBits, halves: false };
  const stages = [stage];
  for (const { bits, directionBit } of roundsFor(rowBits, runBits)) {
    let round: Round | undefined;
    for (const bit of bits) {
      if (bit >= TILE_BITS && bit !== (stage.pairBit ?? bit)) {
        stage = { rounds: [], liveBits: stage.liveBits - Number(stage.halves), halves: false };
        stages.push(stage);
        round = undefined;
      }
      if (bit >= TILE_BITS) Object.assign(stage, { pairBit: bit, halves: bit >= runBits });
      if (!round) {
        round = { bits: [], directionBit };
        stage.rounds.push(round);
      }
      round.bits.push(bit);
    }
  }
  return stages;
}

/**
 * Sorts runs of the wanted length, and then halves the row until one is left. Of two runs in opposite orders, the
 * lesser of each two elements are the lesser half of both, and one merge puts those in order.
 */
function* roundsFor(rowBits: number, runBits: number): Iterable<Round> {
  const merge = (length: number, directionBit: number): Round => ({
    bits: Array.from({ length }, (_, index) => length - 1 - index),
    directionBit,
  });
  for (let bits = 1; bits < runBits; bits++) yield merge(bits, bits);
  for (let bit = rowBits - 1; bit >= runBits; bit--) {
    yield merge(runBits, bit);
    yield { bits: [bit], directionBit: ASCENDING };
  }
  yield merge(runBits, ASCENDING);
}
