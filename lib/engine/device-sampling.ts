// Sampling on a card, among the likeliest tokens alone. A draw that falls beyond them is left to sampling.ts, which
// allows for that, so each token keeps just its probability.
import { arange, type Tensor, where } from "../index.js";
import { CANDIDATES, type Choice, type Draw } from "./sampling.js";

/** In place of a token that the host must choose. */
export const UNDECIDED = -1;

const LIKELIEST: Draw = { temperature: 1, topK: 1, topP: 1, minP: 0, fraction: 0 };
/** Well inside f32, where a value and its reciprocal are neither 0 nor infinite. */
const [TINY, HUGE] = [1e-30, 1e30];

/** Five numbers for each row. */
export function packDraws(choices: readonly Choice[], rows: number): Float32Array {
  const numbers = Array.from({ length: rows }, (_, row) => {
    const choice = choices[row];
    const { temperature, topK, topP, minP, fraction } = typeof choice === "object" ? choice : LIKELIEST;
    return [Math.min(Math.max(temperature, TINY), HUGE), topK, Math.max(topP, TINY), minP, fraction];
  });
  return Float32Array.from(numbers.flat());
}

/** Whether a draw may fall beyond the candidates, so that the weights of all the tokens must be added up. */
export const isOpen = (choice: Choice): boolean => typeof choice === "object" && choice.topK > CANDIDATES;

/** Gives a token for each row of logits, or UNDECIDED. */
export function drawOnDevice(logits: Tensor, draws: Tensor, hasOpenDraws: boolean): Tensor {
  const [rows, vocabSize] = logits.shape;
  const count = Math.min(CANDIDATES, vocabSize);
  const [temperature, topK, topP, minP, fraction] = draws.reshape([rows, -1]).split(5, 1);
  const ranks = arange(0, count, 1, { device: logits.device, dtype: "f32" });
  const { values, indices } = logits.topK(count);

  const [peak, coldness] = [values.max(-1, { keepDims: true }), temperature.pow(-1)];
  const weightsOf = (x: Tensor): Tensor => x.sub(peak).mul(coldness).exp();
  const weights = where(ranks.less(topK), weightsOf(values), 0);
  const through = weights.cumsum(-1);
  const before = through.sub(weights);
  const ofCandidates = through.slice(null, [-1]);
  const total = hasOpenDraws
    ? where(topK.greater(count), weightsOf(logits).sum(-1, { keepDims: true }), ofCandidates)
    : ofCandidates;

  const isKept = before.less(topP.mul(total)).logicalAnd(weights.greaterEqual(minP.maximum(TINY)));
  // If the last candidate is kept, so may any token after it be.
  const reach = where(isKept, where(ranks.equal(count - 1), total, through), 0);
  const mark = reach.max(-1, { keepDims: true }).mul(fraction);
  const isDrawn = isKept.logicalAnd(before.lessEqual(mark)).logicalAnd(through.greater(mark));
  return where(isDrawn, indices, UNDECIDED).max(-1);
}
