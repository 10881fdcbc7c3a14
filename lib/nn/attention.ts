import { attention, type Tensor } from "../index.js";
import { type Layer, productOf } from "./layer.js";

/**
 * Attention over whichever keys each token may see. The engine supplies it, so a family knows nothing of how sequences
 * are batched or where the KV cache lies. `qkv` is `[heads + 2 * kvHeads, tokens, headDim]`: the queries, keys and values
 * stay together, so that one launch can work on them all. The result is `[tokens, heads * headDim]`.
 */
export type Attend = (qkv: Tensor, kvHeads: number) => Tensor;

/** For each token, the first key that it sees and the one after its last. */
export interface KeyRange {
  readonly keyStart?: Tensor;
  readonly keyEnd: Tensor;
}

interface Projections {
  /** Gives the queries, keys and values side by side. */
  readonly qkv: Layer;
  readonly output: Layer;
  readonly heads: number;
  /** Fewer than `heads` in grouped-query attention. */
  readonly kvHeads?: number;
}

/** Views `[tokens, heads * headDim]` as `[heads, tokens, headDim]`. */
export function splitHeads(x: Tensor, heads: number): Tensor {
  return x.reshape([x.shape[0], heads, -1]).transpose(0, 1);
}

export function attendWithin({ keyStart, keyEnd }: KeyRange): Attend {
  return (qkv, kvHeads) => {
    const [q, k, v] = [
      qkv.slice([0, -2 * kvHeads]),
      qkv.slice([-2 * kvHeads, -kvHeads]),
      qkv.slice([-kvHeads]),
    ];
    const attended = attention(q, k, v, { ...productOf(q), keyStart, keyEnd });
    return attended.transpose(0, 1).reshape([q.shape[1], -1]);
  };
}

/** Multi-head self-attention. What a family does to the heads first, such as RoPE, it wraps around `attend`. */
export function selfAttention({
  qkv,
  output,
  heads,
  kvHeads = heads,
}: Projections): (x: Tensor, attend: Attend) => Tensor {
  return (x, attend) => output(attend(splitHeads(qkv(x).cast(x.dtype), heads + 2 * kvHeads), kvHeads));
}
