// From a state for each token to a vector for each sequence.
import { arange, type Tensor } from "../index.js";
import type { Layer } from "./layer.js";

/** `starts` and `ends` have one i32 for each sequence. The result is f32. */
export type Pooling = (states: Tensor, starts: Tensor, ends: Tensor) => Tensor;

const asColumn = (x: Tensor): Tensor => x.reshape([-1, 1]);

/** `[sequences, tokens]`: whether the token is in the sequence. */
function membership({ shape, device }: Tensor, starts: Tensor, ends: Tensor): Tensor {
  const tokens = arange(shape[0], { dtype: "i32", device });
  return tokens.greaterEqual(asColumn(starts)).logicalAnd(tokens.less(asColumn(ends)));
}

const sum: Pooling = (states, starts, ends) =>
  membership(states, starts, ends).cast("f32").matmul(states, { precision: "high" });
const lengths = (starts: Tensor, ends: Tensor): Tensor => asColumn(ends.sub(starts)).cast("f32");

/** By their names in sentence-transformers, in the order in which it joins them. */
export const POOLINGS = {
  cls: (states, starts) => states.gather(starts).cast("f32"),
  max: (states, starts, ends) =>
    membership(states, starts, ends)
      .reshape([starts.shape[0], -1, 1])
      .where(states, -Infinity)
      .max(1)
      .cast("f32"),
  mean: (states, starts, ends) => sum(states, starts, ends).div(lengths(starts, ends)),
  mean_sqrt_len_tokens: (states, starts, ends) => sum(states, starts, ends).div(lengths(starts, ends).sqrt()),
  lasttoken: (states, _starts, ends) => states.gather(ends.sub(1)).cast("f32"),
} satisfies Record<PoolingName, Pooling>;

/** A way of making one vector of a text's tokens. */
export type PoolingName = "cls" | "max" | "mean" | "mean_sqrt_len_tokens" | "lasttoken";

/** Pools, and gives each sequence's vector to an output head. */
export function pooledHead(pool: Pooling, head: Layer): Pooling {
  return (states, starts, ends) => head(pool(states, starts, ends));
}
