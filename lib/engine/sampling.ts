import { createHash, randomUUID } from "node:crypto";
import { TenstileError } from "../support/errors.js";

/** How the next token is chosen. The steps come in this order, as in transformers. */
export interface Sampling {
  /** Asks for each token's `Scores`, with so many of the likeliest. */
  readonly logprobs?: number;
  /** Added to the logits of these tokens. */
  readonly logitBias?: readonly (readonly [id: number, bias: number])[];
  /** Makes each token that the prompt or the answer already has less likely. With 1 it does nothing. */
  readonly repetitionPenalty: number;
  /** Taken from the logit of each token that the answer has: once, and once for each time. */
  readonly presencePenalty?: number;
  readonly frequencyPenalty?: number;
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

export type Scored = { readonly id: number; readonly logprob: number };
/** The model's own log-probabilities. */
export type Scores = Scored & { readonly top: readonly Scored[] };

/** What a card needs to draw one token. `fraction` is random, from 0 up to 1. */
export type Draw = Pick<Sampling, "temperature" | "topK" | "topP" | "minP"> & { readonly fraction: number };

/** How a step chooses a sequence's next token. With "host" it only gives the logits. */
export type Choice = "likeliest" | "host" | Draw;

/** A card draws from among this many of the likeliest tokens. */
export const CANDIDATES = 64;

const RANDOM_BYTES = 6;

/** Chooses one sequence's tokens. A choice depends on the seed and the tokens before it, and on nothing else. */
export class Sampler {
  readonly #key: number | string;
  readonly #needsLogits: boolean;
  readonly #drawsOnCard: boolean;

  constructor(
    private readonly sampling: Sampling,
    private readonly promptLength: number,
    isOnCard: boolean,
    isGuided = false,
  ) {
    const { logprobs, logitBias, repetitionPenalty, presencePenalty, frequencyPenalty } = sampling;
    const { temperature, topK, seed } = sampling;
    this.#key = seed ?? randomUUID();
    this.#needsLogits =
      isGuided ||
      repetitionPenalty !== 1 ||
      logprobs !== undefined ||
      Boolean(logitBias?.length || presencePenalty || frequencyPenalty);
    this.#drawsOnCard =
      isOnCard && temperature > 0 && !this.#needsLogits && (topK <= CANDIDATES || topK === Infinity);
  }

  choiceAfter(tokens: readonly number[]): Choice {
    const { temperature, topK, topP, minP } = this.sampling;
    if (this.#drawsOnCard) return { temperature, topK, topP, minP, fraction: this.#random(tokens, ":card") };
    return temperature === 0 && !this.#needsLogits ? "likeliest" : "host";
  }

  /** For a choice that a step has left to the host. `allowed` has a bit for each token. It changes the logits. */
  choose(logits: Float32Array, tokens: readonly number[], allowed?: Uint32Array, scores?: Scores[]): number {
    const { logprobs } = this.sampling;
    const own = logprobs === undefined ? logits : logits.slice();
    this.#penalize(logits, tokens);
    for (let id = 0; allowed && id < logits.length; id++)
      if (!((allowed[id >> 5] >>> id) & 1)) logits[id] = -Infinity;
    const id = this.#draw(logits, tokens);
    if (logprobs !== undefined) scores?.push(scoresOf(own, id, logprobs));
    return id;
  }

  #penalize(logits: Float32Array, tokens: readonly number[]): void {
    const {
      logitBias = [],
      repetitionPenalty: penalty,
      presencePenalty = 0,
      frequencyPenalty = 0,
    } = this.sampling;
    for (const [id, bias] of logitBias) logits[id] += bias;
    if (penalty !== 1)
      for (const id of new Set(tokens))
        logits[id] = logits[id] < 0 ? logits[id] * penalty : logits[id] / penalty;
    if (presencePenalty === 0 && frequencyPenalty === 0) return;
    const answer = tokens.slice(this.promptLength);
    for (const id of answer) logits[id] -= frequencyPenalty;
    for (const id of new Set(answer)) logits[id] -= presencePenalty;
  }

  #draw(logits: Float32Array, tokens: readonly number[]): number {
    const { temperature, topK, topP, minP } = this.sampling;
    if (temperature === 0) return logits.indexOf(largestOf(logits));

    const weights = weightsOf(logits, temperature);
    const total = this.#drawsOnCard ? totalOf(weights) : 0;
    if (topK < weights.length) dropBelow(weights, kthLargest(weights, topK));
    if (topP < 1) keepNucleus(weights, topP);
    if (minP > 0) dropBelow(weights, minP);
    if (this.#drawsOnCard) discountCandidates(weights, total);
    return pick(weights, this.#random(tokens));
  }

  #random(tokens: readonly number[], use = ""): number {
    const hash = createHash("sha256").update(`${this.#key}:${tokens.length - this.promptLength}${use}`);
    return hash.digest().readUIntLE(0, RANDOM_BYTES) / 256 ** RANDOM_BYTES;
  }
}

/**
 * A card has already had a chance of `weight / total` to draw each candidate, where the right one is `weight / kept`.
 * This leaves each the difference. With no token kept beyond them, it was only rounding that made the card give up.
 */
function discountCandidates(weights: Float64Array, total: number): void {
  const kept: number[] = [];
  for (let id = 0; id < weights.length; id++) if (weights[id] > 0) kept.push(id);
  if (kept.length <= CANDIDATES) return;
  const [least, left] = [kthLargest(weights, CANDIDATES), Math.max(1 - totalOf(weights) / total, 0)];
  const likeliest = kept.filter((id) => weights[id] >= least).sort((a, b) => weights[b] - weights[a]);
  for (const id of likeliest.slice(0, CANDIDATES)) weights[id] *= left;
}

function scoresOf(logits: Float32Array, chosen: number, count: number): Scores {
  const shift = largestOf(logits) + Math.log(totalOf(weightsOf(logits, 1)));
  const scored = (id: number): Scored => ({ id, logprob: logits[id] - shift });
  const top: number[] = [];
  for (let id = 0; count > 0 && id < logits.length; id++) {
    if (top.length === count && logits[id] <= logits[top[count - 1]]) continue;
    top.splice(top.findLastIndex((other) => logits[other] >= logits[id]) + 1, 0, id);
    top.length = Math.min(top.length, count);
  }
  return { ...scored(chosen), top: top.map(scored) };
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

/** Lowers a bound until enough weights reach it, so that few are sorted. */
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
