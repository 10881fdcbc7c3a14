// From random words to integers below a bound.
import { DTYPES } from "../../ir/dtype.js";
import type { Tensor } from "../tensor.js";

/** The high word of the product. No op has it, so it is put together from the products of halves. */
function highProduct(word: Tensor, factor: bigint): Tensor {
  const half = BigInt(DTYPES[word.dtype].bytes * 4);
  const mask = (1n << half) - 1n;
  const [wordHigh, wordLow] = [word.rightShift(half), word.bitwiseAnd(mask)];
  const [factorHigh, factorLow] = [factor >> half, factor & mask];
  const middle = wordHigh.mul(factorLow).add(wordLow.mul(factorLow).rightShift(half));
  const carried = wordLow.mul(factorHigh).add(middle.bitwiseAnd(mask));
  return wordHigh.mul(factorHigh).add(middle.rightShift(half)).add(carried.rightShift(half));
}

/**
 * Takes two words as a fraction, and scales it by `count`. The fraction has twice the bits of the largest count, so no
 * value is likelier than another by more than a part in 2^32.
 */
function scaled(nextWord: () => Tensor, count: bigint): Tensor {
  const first = nextWord();
  if (count === 1n << BigInt(DTYPES[first.dtype].bytes * 8)) return first;
  const fromSecond = highProduct(nextWord(), count);
  const carry = first.mul(count).add(fromSecond).less(fromSecond);
  return highProduct(first, count).add(carry);
}

/** One u64 of two u32. */
export function longWord(nextWord: () => Tensor): Tensor {
  return nextWord().cast("u64").leftShift(32).bitwiseOr(nextWord());
}

/** Integers from 0 below `count`: u32 if that holds them, else u64. */
export function integersBelow(count: bigint, nextWord: () => Tensor): Tensor {
  return scaled(count <= 2n ** 32n ? nextWord : () => longWord(nextWord), count);
}
