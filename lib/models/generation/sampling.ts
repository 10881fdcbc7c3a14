import { createHash, randomUUID } from "node:crypto";
import { TenstileError } from "../../errors.js";

/** How the next token is chosen. The steps come in this order, as in transformers. */
export interface Sampling {
  /** Makes each token that the prompt or the answer already has less likely. With 1 it does nothing. */
  readonly repetitionPenalty: number;
  /** Divides the logits. With 0 the likeliest token is always taken. */
  readonly temperature: number;
  /** Draws only from this many of the likeliest tokens. */
  readonly topK: number;
  /** Draws only from the fewest likeliest tokens whose probabilities add up to this. */
  readonly topP: number;
  /** Draws only from the tokens that are at least this share as likely as the likeliest. */
  readonly minP: number;
  readonly seed?: number;
}

const RANDOM_BYTES = 6;

/** Whether the choice is just the largest logit, which a device can find by itself. */
export const isGreedy = ({ temperature, repetitionPenalty }: Sampling): boolean =>
  temperature === 0 && repetitionPenalty === 1;

/** Chooses token after token. It changes the logits that it is given. */
export function sampler(sampling: Sampling, prompt: readonly number[]): (logits: Float32Array) => number {
  const { repetitionPenalty: penalty, temperature, topK, topP, minP, seed } = sampling;
  const key = seed ?? randomUUID();
  const seen = new Set(prompt);
  let draws = 0;

  function draw(logits: Float32Array): number {
    const weights = weightsOf(logits, temperature);
    if (topK < weights.length) dropBelow(weights, kthLargest(weights, topK));
    if (topP < 1) keepNucleus(weights, topP);
    if (minP > 0) dropBelow(weights, minP);
    const random = createHash("sha256").update(`${key}:${draws++}`).digest();
    return pick(weights, random.readUIntLE(0, RANDOM_BYTES) / 256 ** RANDOM_BYTES);
  }

  return (logits) => {
    if (penalty !== 1)
      for (const id of seen) logits[id] = logits[id] < 0 ? logits[id] * penalty : logits[id] / penalty;
    const id = temperature > 0 ? draw(logits) : logits.indexOf(largestOf(logits));
    seen.add(id);
    return id;
  };
}

function largestOf(logits: Float32Array): number {
  let largest = -Infinity;
  for (let id = 0; id < logits.length; id++) largest = Math.max(largest, logits[id]);
  if (Number.isFinite(largest)) return largest;
  throw new TenstileError("OUT_OF_RANGE", `generate: the model gave a logit of ${largest}`);
}

/** Probabilities, scaled so that the largest is 1. */
function weightsOf(logits: Float32Array, temperature: number): Float64Array {
  const largest = largestOf(logits);
  const weights = new Float64Array(logits.length);
  for (let id = 0; id < logits.length; id++) weights[id] = Math.exp((logits[id] - largest) / temperature);
  return weights;
}

function totalOf(weights: Float64Array): number {
  let total = 0;
  for (let id = 0; id < weights.length; id++) total += weights[id];
  return total;
}

/** Lowers a bound until enough weights pass it, so that few are sorted. */
function kthLargest(weights: Float64Array, k: number): number {
  for (let bound = 1 / 16; ; bound *= bound) {
    const large: number[] = [];
    for (let id = 0; id < weights.length; id++) if (weights[id] >= bound) large.push(weights[id]);
    if (large.length >= k) return Float64Array.from(large).sort()[large.length - k];
  }
}

function dropBelow(weights: Float64Array, least: number): void {
  for (let id = 0; id < weights.length; id++) if (weights[id] < least) weights[id] = 0;
}

/** Zeroes all but the likeliest weights that make up `share` of the whole. */
function keepNucleus(weights: Float64Array, share: number): void {
  const total = totalOf(weights);
  // All the weights under this could not fill the part that is left out, so they need no sorting.
  const negligible = ((1 - share) * total) / weights.length;
  const candidates: number[] = [];
  for (let id = 0; id < weights.length; id++) {
    if (weights[id] >= negligible) candidates.push(id);
    else weights[id] = 0;
  }
  let kept = 0;
  for (const id of candidates.sort((a, b) => weights[b] - weights[a])) {
    if (kept > 0 && kept >= share * total) weights[id] = 0;
    kept += weights[id];
  }
}

/** `fraction` is from 0 up to 1. */
function pick(weights: Float64Array, fraction: number): number {
  const mark = fraction * totalOf(weights);
  let id = 0;
  for (let passed = weights[0]; passed <= mark; passed += weights[id]) id++;
  return id;
}
