import { createHash, randomUUID } from "node:crypto";
import { TenstileError } from "../../errors.js";

export interface SamplingOptions {
  /** Divides the logits. With 0, the default, the likeliest token is always taken. */
  readonly temperature?: number;
  /** Draws only from the fewest likeliest tokens whose probabilities add up to this. 1 by default. */
  readonly topP?: number;
  /** The same seed draws the same tokens from the same logits. */
  readonly seed?: number;
}

const RANDOM_BYTES = 6;

/** Draws token after token, for a temperature above 0. */
export function sampler({
  temperature = 1,
  topP = 1,
  seed,
}: SamplingOptions): (logits: Float32Array) => number {
  const key = seed ?? randomUUID();
  let draws = 0;
  return (logits) => {
    const weights = weightsOf(logits, temperature);
    if (topP < 1) keepNucleus(weights, topP);
    const random = createHash("sha256").update(`${key}:${draws++}`).digest();
    return pick(weights, random.readUIntLE(0, RANDOM_BYTES) / 256 ** RANDOM_BYTES);
  };
}

/** Probabilities, scaled so that the largest is 1. */
function weightsOf(logits: Float32Array, temperature: number): Float64Array {
  let largest = -Infinity;
  for (let id = 0; id < logits.length; id++) largest = Math.max(largest, logits[id]);
  if (!Number.isFinite(largest))
    throw new TenstileError("OUT_OF_RANGE", `generate: the model gave a logit of ${largest}`);
  const weights = new Float64Array(logits.length);
  for (let id = 0; id < logits.length; id++) weights[id] = Math.exp((logits[id] - largest) / temperature);
  return weights;
}

function totalOf(weights: Float64Array): number {
  let total = 0;
  for (let id = 0; id < weights.length; id++) total += weights[id];
  return total;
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
