// The attention ops that onnxruntime's optimizer and model builder write.

import * as tt from "../../index.js";
import { sizeOf } from "../../ir/shape.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { Call } from "../trace/call.js";
import { afterPast, attend, rotated, type Scoring } from "./attention.js";
import {
  alongAxis,
  as,
  counting,
  demand,
  joinHeads,
  partsOf,
  plus,
  sliceAlong,
  splitHeads,
  unsupported,
} from "./common.js";
import { NUMBER, NUMBERS, type Ops, oneOf, op, required, type ValuesOf } from "./definition.js";
import { writtenAt } from "./indexing.js";
import { padAxis } from "./movement.js";

const SCORING = { num_heads: required(NUMBER), scale: 0, unidirectional: 0, mask_filter_value: -10_000 };

/** A mask has each sequence's length, or its end and then its start, or a flag for each key or each score. */
function isSeenBy(mask: Tensor, batch: number, keys: number): Tensor {
  if (mask.shape.length === 2) return mask.notEqual(0).reshape([mask.shape[0], 1, 1, mask.shape[1]]);
  if (mask.shape.length === 3) return mask.notEqual(0).unsqueeze(1);
  if (![batch, 2 * batch].includes(sizeOf(mask.shape)) || mask.shape.length !== 1)
    throw unsupported(`a mask of shape [${mask.shape}]`);
  const [ends, starts] = mask.split([batch]).map((bounds) => alongAxis(bounds, 0, 4));
  const places = counting(mask, keys);
  return places.less(ends).logicalAnd(starts.shape[0] > 0 ? places.greaterEqual(starts) : true);
}

function scoringOf(
  q: Tensor,
  k: Tensor,
  mask: Tensor | undefined,
  bias: Tensor | undefined,
  attributes: ValuesOf<typeof SCORING>,
): Scoring {
  const [[batch, , queries], keys] = [q.shape, k.shape[2]];
  const hiding = mask && tt.where(isSeenBy(mask, batch, keys), 0, attributes.mask_filter_value);
  return {
    scale: attributes.scale,
    mask: hiding ? plus(hiding, bias) : bias,
    keyEnd: attributes.unidirectional ? counting(q, queries).add(keys - queries + 1) : undefined,
  };
}

/** `positions` are `[batch, tokens]`. The caches are the inputs from `first`. */
const anglesAt = (call: Call, first: number, positions: Tensor): Tensor[] =>
  [first, first + 1].map((index) => call.input(index).gather(positions));

const groupQueryAttention = op(
  11,
  {
    num_heads: required(NUMBER),
    kv_num_heads: required(NUMBER),
    causal: oneOf(1),
    do_rotary: 0,
    local_window_size: -1,
    qk_output: oneOf(0),
    rotary_interleaved: 0,
    scale: 0,
    smooth_softmax: oneOf(-1, 0),
    softcap: 0,
  },
  async (
    call,
    { num_heads: heads, kv_num_heads: kvHeads, local_window_size: window, scale, softcap, ...rotary },
  ) => {
    const counts = [heads, kvHeads, kvHeads];
    const [q, k, v] = call.has(1)
      ? counts.map((count, index) => splitHeads(call.input(index), count))
      : partsOf(splitHeads(call.input(0), heads + 2 * kvHeads), 1, counts);
    const [batch, , tokens] = q.shape;
    const total = await call.number(6);
    const lengths = call.input(5).reshape([batch, 1]).add(1);
    // A first prompt is padded at its end, and anything later follows its sequence's past.
    const isFirst = tokens === total;
    const places = counting(call, tokens).add(isFirst ? lengths.mul(0) : lengths.sub(tokens));
    const angles = rotary.do_rotary
      ? anglesAt(call, 7, call.has(9) && !isFirst ? call.input(9) : places)
      : undefined;
    const turned = (x: Tensor): Tensor => (angles ? rotated(x, angles, rotary.rotary_interleaved) : x);
    const [keys, values] = [turned(k), v].map((x, i) => {
      const past = call.optional(3 + i) ?? sliceAlong(x, 2, [0, 0]);
      if (isFirst) return padAxis(call, x, 2, [0, Math.max(past.shape[2] - total, 0)], 0);
      return writtenAt(padAxis(call, past, 2, [0, Math.max(total - past.shape[2], 0)], 0), x, places, 2);
    });
    const keyEnd = places.add(1).minimum(lengths).unsqueeze(1);
    const keyStart = window >= 0 ? keyEnd.sub(window) : undefined;
    const bias = call.optional(10);
    const mask = bias && padAxis(call, bias, 3, [0, keys.shape[2] - bias.shape[3]], 0);
    return [
      joinHeads(attend(call, turned(q), keys, values, { scale, softcap, mask, keyStart, keyEnd })),
      keys,
      values,
    ];
  },
);

export const FUSED_ATTENTION_OPS: Ops = {
  "com.microsoft.Attention": op(
    6,
    {
      ...SCORING,
      qkv_hidden_sizes: NUMBERS,
      do_rotary: oneOf(0),
      past_present_share_buffer: oneOf(0),
      rotary_embedding_dim: 0,
    },
    async (call, attributes) => {
      const all = plus(call.input(0).matmul(await call.weights(1), call.product), call.optional(2));
      const sizes = attributes.qkv_hidden_sizes ?? new Array<number>(3).fill(all.shape[2] / 3);
      const [q, ...own] = partsOf(all, 2, sizes).map((x) => splitHeads(x, attributes.num_heads));
      const [k, v] = own.map((x, i) => afterPast(call.optional(4)?.slice(i), x));
      const y = attend(call, q, k, v, scoringOf(q, k, call.optional(3), call.optional(5), attributes));
      return [joinHeads(y), call.wants(1) ? tt.stack([k, v]) : undefined];
    },
    { weightsAt: 1 },
  ),
  "com.microsoft.GroupQueryAttention": groupQueryAttention,
  "com.microsoft.MultiHeadAttention": op(8, SCORING, (call, attributes) => {
    if (!call.has(2)) throw unsupported("packing the keys with the queries or the values");
    const inputs = [0, 1, 2].map((index) => call.input(index));
    const widths = inputs.map(({ shape }) => sizeOf(shape.slice(1)) / shape[shape.length - 2]);
    const biases = call.has(3) ? partsOf(call.input(3), 0, widths) : [];
    // Keys and values that come in heads have had their bias.
    const [q, ...own] = inputs.map((x, i) =>
      x.shape.length === 4 ? x : splitHeads(plus(x, biases[i]), attributes.num_heads),
    );
    const [k, v] = own.map((x, i) => afterPast(call.optional(6 + i), x));
    return [
      joinHeads(attend(call, q, k, v, scoringOf(q, k, call.optional(4), call.optional(5), attributes))),
      k,
      v,
    ];
  }),
  "com.microsoft.RotaryEmbedding": op(
    4,
    { interleaved: 0, num_heads: 0, rotary_embedding_dim: 0, is_packed_batching: oneOf(0), scale: oneOf(1) },
    (call, { interleaved, num_heads, rotary_embedding_dim: turning }) => {
      const [given, ids, width] = [call.input(0), call.input(1), 2 * call.type(2).shape[1]];
      demand(turning <= width, "its caches are too narrow");
      const x = given.shape.length === 3 ? splitHeads(given, num_heads || given.shape[2] / width) : given;
      const positions =
        ids.shape.length === 2 ? ids : as(ids, "i32").reshape([1, 1]).add(counting(call, x.shape[2]));
      const angles = anglesAt(call, 2, positions).map((each) =>
        sliceAlong(each, 2, [0, (turning || width) / 2]),
      );
      const y = rotated(x, angles, interleaved);
      return x === given ? y : joinHeads(y);
    },
  ),
};
