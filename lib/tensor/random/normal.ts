// From a random word to a normal deviate, by inverting the distribution function.
//
// Every device must give the same bits. Integer ops and casts are exact, and a sum or a product of two f32 is rounded
// alike everywhere. Nothing else is used here, but for one logarithm whose error is rounded away.

import { where } from "../functions.js";
import type { Tensor } from "../tensor.js";
import { DEVIATE, LOG, OFFSET, ROOT } from "./coefficients.js";

const NEWTON_STEPS = 3;

function polynomial(x: Tensor, terms: readonly number[]): Tensor {
  const [highest, next, ...lower] = terms.toReversed();
  return lower.reduce((sum, term) => sum.mul(x).add(term), x.mul(highest).add(next));
}

function inverseRoot(x: Tensor): Tensor {
  const minusHalf = x.mul(-0.5);
  let root = polynomial(x, ROOT);
  for (let step = 0; step < NEWTON_STEPS; step++) root = root.mul(minusHalf.mul(root).mul(root).add(1.5));
  return root;
}

/** Of a word that is not 0, as an f32. */
function leadingZeros(word: Tensor): Tensor {
  // With no two bits side by side it is under 4/3 of a power of two, so its logarithm is far from a tie.
  const sparse = word.bitwiseAnd(word.rightShift(1).bitwiseNot());
  return sparse.cast("f32").log2().round().neg().add(31);
}

/** -log2(word / 2^32), of a word that is not 0. */
function halvingsOf(word: Tensor): Tensor {
  const whole = leadingZeros(word);
  const shortOfOne = word
    .leftShift(whole.cast("u32"))
    .neg()
    .cast("f32")
    .mul(2 ** -32);
  return polynomial(shortOfOne, LOG).mul(shortOfOne).add(whole);
}

/** The lowest bit is the sign. With that bit set, the word is 2^32 times the chance of a larger magnitude. */
export function normalFrom(word: Tensor): Tensor {
  const halvings = halvingsOf(word.bitwiseOr(1));
  const magnitude = polynomial(inverseRoot(halvings.add(OFFSET)), DEVIATE).mul(halvings);
  return where(word.bitwiseAnd(1), magnitude.neg(), magnitude);
}
