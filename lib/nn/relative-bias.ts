// T5's bias of attention (Raffel et al., 2020): for each head, a learned number for each bucket of distances.

import { concat, Tensor, tensor } from "../index.js";
import type { Weights } from "./weights.js";

const BUCKETS = 32;
/** In each direction, so many distances have a bucket each. The others share theirs, up to `FARTHEST`. */
const EXACT = BUCKETS / 4;
const FARTHEST = 128;

function bucketOf(ahead: number): number {
  const distance = Math.abs(ahead);
  const far = EXACT + Math.floor((EXACT * Math.log2(distance / EXACT)) / Math.log2(FARTHEST / EXACT));
  return (ahead > 0 ? BUCKETS / 2 : 0) + (distance < EXACT ? distance : Math.min(far, BUCKETS / 2 - 1));
}

/** Gives `[heads, tokens, tokens]`, which serves every layer. */
export function relativeBias(weights: Weights, name: string, heads: number): (tokens: number) => Tensor {
  // As a vector it is kept in f32.
  const table = weights.takeChanged(`${name}.weight`, [BUCKETS, heads], (stored) =>
    stored.transpose().reshape([-1]),
  );
  weights.assign([table], "everywhere");
  return (tokens) => {
    const { device } = table;
    const width = 2 * tokens - 1;
    const buckets = Int32Array.from({ length: width }, (_, place) => bucketOf(place - tokens + 1));
    const byDistance = table.reshape([heads, BUCKETS]).gather(tensor(buckets, { device }), 1);
    const diagonals = { shape: [heads, tokens, tokens], strides: [width, -1, 1], offset: tokens - 1 };
    const bias = new Tensor(device, byDistance.storage("bias"), diagonals);
    // A card reads such a view slowly, so it does that once.
    return device.name === "cpu" ? bias : concat([bias.cast(weights.activationDtype)]);
  };
}
