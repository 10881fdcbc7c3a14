import { assign, attention, type Shape, type Tensor } from "../../index.js";
import type { Weights } from "../files/weights.js";
import { type Layer, MATRIX_UNIT, mergeHeads } from "./layers.js";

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
  build(weights: Weights): Promise<Decoder>;
}

/** Stores the new keys and values in place, and attends to all that the cache then holds. */
export function attendWithCache(
  [q, k, v]: readonly Tensor[],
  [keys, values]: LayerCache,
  step: Step,
): Tensor {
  const place = { indices: step.positions, axis: 1, uniqueIndices: true };
  return mergeHeads(
    attention(q, assign(keys, k, place), assign(values, v, place), { ...MATRIX_UNIT, keyEnd: step.keyEnd }),
  );
}

const HEAD = "lm_head.weight";

/** The table of token embeddings, and the head from a state to logits. A tied head is the table itself. */
export async function buildEnds(
  weights: Weights,
  name: string,
  shape: Shape,
  isTied: boolean,
): Promise<{ words: Tensor; head: Layer }> {
  if (isTied) await weights.tie(name, HEAD);
  const words = weights.take(name, shape);
  const head = isTied && !weights.has(HEAD) ? words : weights.take(HEAD, shape);
  return { words, head: (x) => x.matmul(head.transpose(), MATRIX_UNIT) };
}
