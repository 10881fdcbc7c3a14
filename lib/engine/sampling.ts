import { createHash, randomUUID } from "node:crypto";
import { dropBelow, keepNucleus, largestOf, likeliestOf, pick, totalOf, weightsOf } from "./token-weights.js";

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
    if (allowed) banOthers(logits, allowed);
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

    const all = weightsOf(logits, temperature);
    const total = this.#drawsOnCard ? totalOf(all) : 0;
    const ids = topK < all.length ? untied(likeliestOf(all, topK), logits, topK) : undefined;
    const weights = ids ? Float32Array.from(ids, (id) => all[id]) : all;
    if (topP < 1) keepNucleus(weights, topP);
    if (minP > 0) dropBelow(weights, minP);
    if (this.#drawsOnCard) discountCandidates(weights, total);
    const place = pick(weights, this.#random(tokens));
    return ids ? ids[place] : place;
  }

  #random(tokens: readonly number[], use = ""): number {
    const hash = createHash("sha256").update(`${this.#key}:${tokens.length - this.promptLength}${use}`);
    return hash.digest().readUIntLE(0, RANDOM_BYTES) / 256 ** RANDOM_BYTES;
  }
}

/** At a high temperature, logits that differ have the same weight. */
function untied(ids: number[], logits: Float32Array, k: number): number[] {
  if (ids.length <= k) return ids;
  const least = Float32Array.from(ids, (id) => logits[id]).sort()[ids.length - k];
  return ids.filter((id) => logits[id] >= least);
}

function banOthers(logits: Float32Array, allowed: Uint32Array): void {
  for (let first = 0; first < logits.length; first += 32)
    for (let banned = ~allowed[first >> 5]; banned !== 0; banned &= banned - 1)
      logits[first + 31 - Math.clz32(banned & -banned)] = -Infinity;
}

/**
 * A card has already had a chance of `weight / total` to draw each candidate, where the right one is `weight / kept`.
 * This leaves each the difference. With no token kept beyond them, it was only rounding that made the card give up.
 */
function discountCandidates(weights: Float32Array, total: number): void {
  const likeliest = likeliestOf(weights, CANDIDATES + 1).sort((a, b) => weights[b] - weights[a]);
  if (likeliest.length <= CANDIDATES) return;
  const left = Math.max(1 - totalOf(weights) / total, 0);
  for (const id of likeliest.slice(0, CANDIDATES)) weights[id] *= left;
}

function scoresOf(logits: Float32Array, chosen: number, count: number): Scores {
  const shift = largestOf(logits) + Math.log(totalOf(weightsOf(logits, 1)));
  const scored = (id: number): Scored => ({ id, logprob: logits[id] - shift });
  const top: number[] = [];
  /** Gives the logit to beat, once there is one. */
  function admit(id: number): number {
    top.splice(top.findLastIndex((other) => logits[other] >= logits[id]) + 1, 0, id);
    top.length = Math.min(top.length, count);
    return logits[top[count - 1]] ?? NaN;
  }
  for (let id = 0, least = NaN; count > 0 && id < logits.length; id++)
    if (!(logits[id] <= least)) least = admit(id);
  return { ...scored(chosen), top: top.map(scored) };
}
