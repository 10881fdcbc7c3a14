import { arange, attention, concat, type Tensor } from "../index.js";
import { type Layer, productOf } from "./layer.js";

/**
 * Attention over whichever keys each token may see. The engine supplies it, so a family knows nothing of how sequences
 * are batched or where the KV cache lies. `qkv` is `[heads + 2 * kvHeads, tokens, headDim]`: the queries, keys and values
 * stay together, so that one launch can work on them all. The result is `[tokens, heads * headDim]`.
 */
export type Attend = (qkv: Tensor, kvHeads: number, scoring?: Scoring) => Tensor;

/** How a layer departs from plain attention. */
export interface Scoring {
  /** A sliding window: each token sees only so many on each side that it looks to, itself included. */
  readonly window?: number;
  /** In an encoder, what is added to the scores of `[heads, tokens, tokens]`. */
  readonly bias?: Tensor;
  readonly scale?: number;
  readonly softcap?: number;
}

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
  /** QK-norm, over each head. */
  readonly norms?: { readonly q: Layer; readonly k: Layer };
  readonly scoring?: Scoring;
}

/** Views `[tokens, heads * headDim]` as `[heads, tokens, headDim]`. */
export function splitHeads(x: Tensor, heads: number): Tensor {
  return x.reshape([x.shape[0], heads, -1]).transpose(0, 1);
}

function apart(qkv: Tensor, kvHeads: number): [q: Tensor, k: Tensor, v: Tensor] {
  return [qkv.slice([0, -2 * kvHeads]), qkv.slice([-2 * kvHeads, -kvHeads]), qkv.slice([-kvHeads])];
}

export function attendWithin({ keyStart, keyEnd }: KeyRange): Attend {
  return (qkv, kvHeads, { window, bias } = {}) => {
    const [q, k, v] = apart(qkv, kvHeads);
    let range = { keyStart, keyEnd };
    if (window !== undefined) {
      const places = arange(q.shape[1], { dtype: "i32", device: q.device });
      range = {
        keyStart: places.sub(window - 1).maximum(keyStart ?? 0),
        keyEnd: places.add(window).minimum(keyEnd),
      };
    }
    const attended = attention(q, k, v, { ...productOf(q), ...range, mask: bias });
    return attended.transpose(0, 1).reshape([q.shape[1], -1]);
  };
}

/** Multi-head self-attention. What a family does to the heads first, such as RoPE, it wraps around `attend`. */
export function selfAttention({
  qkv,
  output,
  heads,
  kvHeads = heads,
  norms,
  scoring,
}: Projections): (x: Tensor, attend: Attend) => Tensor {
  function normalized(all: Tensor): Tensor {
    if (!norms) return all;
    const [q, k, v] = apart(all, kvHeads);
    return concat([norms.q(q), norms.k(k), v]);
  }
  return (x, attend) =>
    output(attend(normalized(splitHeads(qkv(x).cast(x.dtype), heads + 2 * kvHeads)), kvHeads, scoring));
}
