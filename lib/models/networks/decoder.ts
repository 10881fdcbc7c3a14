import { assign, attention, type Tensor } from "../../index.js";
import type { Weights } from "../files/weights.js";
import { type Layer, mergeHeads } from "./layers.js";

/** One layer's keys and values so far, each `[keyHeads, capacity, depth]`. */
export type LayerCache = readonly [keys: Tensor, values: Tensor];

/** The tokens to add to a sequence. Each tensor has one i32 for each of them. */
export type Step = {
  readonly ids: Tensor;
  readonly positions: Tensor;
  /** Each position plus one: a token sees itself and those before it. */
  readonly keyEnd: Tensor;
};

/** Adds the tokens to the cache, and gives the logits of what follows the last: `[1, vocabulary]`. */
export type Decoder = (step: Step, cache: readonly LayerCache[]) => Tensor;

export interface DecoderSpec {
  readonly vocabulary: number;
  readonly layers: number;
  readonly keyHeads: number;
  readonly depth: number;
  readonly positions: number;
  build(weights: Weights): Decoder;
}

/** Stores the new keys and values in place, and attends to all that the cache then holds. */
export function attendWithCache(
  [q, k, v]: readonly Tensor[],
  [keys, values]: LayerCache,
  step: Step,
): Tensor {
  const place = { indices: step.positions, axis: 1 };
  return mergeHeads(attention(q, assign(keys, k, place), assign(values, v, place), { keyEnd: step.keyEnd }));
}

/** From a state to logits. A tied head is the table of token embeddings itself. */
export function buildHead(weights: Weights, words: Tensor, isTied: boolean): Layer {
  const head = isTied ? words : weights.take("lm_head.weight", words.shape);
  return (x) => x.matmul(head.transpose());
}
