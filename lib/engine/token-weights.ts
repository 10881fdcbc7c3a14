// A token's weight is its probability, scaled so that the largest is 1. A vocabulary is long, so nothing here sorts it.
import { largestLogit, weighLogits } from "../addon/logits.js";
import { TenstileError } from "../support/errors.js";

/** Weights are binned by their exponents and the next four bits. */
const BIN_SHIFT = 19;
const BINS = 2048;

let room = new Float32Array(0);

export function largestOf(logits: Float32Array): number {
  const largest = largestLogit(logits);
  if (Number.isFinite(largest)) return largest;
  throw new TenstileError("OUT_OF_RANGE", `generate: the model gave a logit of ${largest}`);
}

/** They last until the next call. */
export function weightsOf(logits: Float32Array, temperature: number): Float32Array {
  if (room.length < logits.length) room = new Float32Array(logits.length);
  const weights = room.subarray(0, logits.length);
  weighLogits(logits, largestOf(logits), temperature, weights);
  return weights;
}

export function totalOf(weights: Float32Array): number {
  let total = 0;
  for (let id = 0; id < weights.length; id++) total += weights[id];
  return total;
}

/**
 * Going down from the likeliest, the tokens of the bin in which their count or their weight reaches `wanted`, and how
 * much came before them. Equal weights are in the order of their ids.
 */
function edgeOf(weights: Float32Array, measure: "count" | "weight", wanted: number): [number[], number] {
  const bits = new Int32Array(weights.buffer, weights.byteOffset, weights.length);
  const [sums, isCount] = [new Float64Array(BINS), measure === "count"];
  for (let id = 0; id < bits.length; id++) sums[bits[id] >> BIN_SHIFT] += isCount ? 1 : weights[id];
  let [bin, before] = [BINS - 1, 0];
  for (; bin > 0 && (sums[bin] === 0 || before + sums[bin] < wanted); bin--) before += sums[bin];
  const ids: number[] = [];
  for (let id = 0; bin > 0 && id < bits.length; id++) if (bits[id] >> BIN_SHIFT === bin) ids.push(id);
  return [ids.sort((a, b) => weights[b] - weights[a]), before];
}

/** The `k` likeliest tokens and any that tie with the last, in the order of their ids. None has a weight of 0. */
export function likeliestOf(weights: Float32Array, k: number): number[] {
  const [edge, before] = edgeOf(weights, "count", k);
  const least = weights[edge[k - before - 1]] ?? Number.MIN_VALUE;
  const ids: number[] = [];
  for (let id = 0; id < weights.length; id++) if (weights[id] >= least) ids.push(id);
  return ids;
}

export function dropBelow(weights: Float32Array, least: number): void {
  for (let id = 0; id < weights.length; id++) if (weights[id] < least) weights[id] = 0;
}

/** Zeroes all but the likeliest weights that make up `share` of the whole. */
export function keepNucleus(weights: Float32Array, share: number): void {
  const wanted = share * totalOf(weights);
  let [edge, kept] = edgeOf(weights, "weight", wanted);
  dropBelow(weights, weights[edge[edge.length - 1]] ?? 0);
  for (const id of edge) {
    if (kept > 0 && kept >= wanted) weights[id] = 0;
    kept += weights[id];
  }
}

/** `fraction` is from 0 up to 1. */
export function pick(weights: Float32Array, fraction: number): number {
  const mark = fraction * totalOf(weights);
  let id = 0;
  for (let passed = weights[0]; passed <= mark; passed += weights[id]) id++;
  return id;
}
