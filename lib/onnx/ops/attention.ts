// ONNX's own attention ops.

import * as tt from "../../index.js";
import { sizeOf } from "../../ir/shape.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { Call } from "../trace/call.js";
import {
  alongAxis,
  as,
  asFloat,
  counting,
  demand,
  joinHeads,
  partsOf,
  plus,
  sliceAlong,
  splitHeads,
  times,
} from "./common.js";
import { NUMBER, type Ops, oneOf, op, required } from "./definition.js";
import { padAxis } from "./movement.js";

export interface Scoring {
  readonly scale?: number;
  readonly softcap?: number;
  /** It is added. */
  readonly mask?: Tensor;
  /** These two broadcast to `[batch, heads, queries]`. */
  readonly keyStart?: Tensor;
  readonly keyEnd?: Tensor;
}

/** Each head stands for so many in a row. */
function repeatHeads(x: Tensor, heads: number): Tensor {
  const [batch, own, ...rest] = x.shape;
  return own === heads
    ? x
    : x
        .unsqueeze(2)
        .broadcastTo([batch, own, heads / own, ...rest])
        .reshape([batch, heads, ...rest]);
}

/** The scaled products, then capped, then masked, and then their softmax. */
function stagesOf(
  call: Call,
  q: Tensor,
  k: Tensor,
  { scale, softcap, mask, keyStart, keyEnd }: Scoring,
): Tensor[] {
  const products = asFloat(q).matmul(repeatHeads(k, q.shape[1]).transpose(2, 3), call.product);
  const scaled = products.mul(scale ?? q.shape[3] ** -0.5);
  const capped = softcap ? scaled.div(softcap).tanh().mul(softcap) : scaled;
  const keys = counting(q, k.shape[2]);
  const isSeen = keys
    .greaterEqual(keyStart?.unsqueeze(-1) ?? 0)
    .logicalAnd(keys.less(keyEnd?.unsqueeze(-1) ?? Infinity));
  const masked = tt.where(isSeen, plus(capped, mask), -Infinity);
  return [
    scaled,
    capped,
    masked,
    tt.where(masked.max(-1, { keepDims: true }).equal(-Infinity), 0, masked.softmax()),
  ];
}

/** All are `[batch, heads, tokens, depth]`. */
export function attend(call: Call, q: Tensor, k: Tensor, v: Tensor, scoring: Scoring): Tensor {
  const options = { ...scoring, scale: scoring.scale || undefined, softcap: scoring.softcap || undefined };
  const hasKernel =
    ![q, v].some(({ dtype }) => dtype === "f64") && !(options.softcap && q.device.name !== "cpu");
  if (hasKernel) return as(q.attention(k, v, { ...options, ...call.product }), q.dtype);
  return as(stagesOf(call, q, k, options)[3].matmul(repeatHeads(v, q.shape[1]), call.product), q.dtype);
}

export const afterPast = (past: Tensor | undefined, x: Tensor): Tensor =>
  past && sizeOf(past.shape) > 0 ? tt.concat([past, x], 2) : x;

/** `x` is `[batch, heads, tokens, depth]`, and the cosines and sines `[batch, tokens, pairs]`. The rest of a head stays. */
export function rotated(x: Tensor, angles: readonly Tensor[], interleaved: number): Tensor {
  const [cos, sin] = angles.map((each) => asFloat(each).unsqueeze(1));
  const pairs = cos.shape[3];
  const [turning, rest] = partsOf(x, 3, [2 * pairs, x.shape[3] - 2 * pairs]);
  const axis = interleaved ? 4 : 3;
  const inPairs = turning.reshape([...x.shape.slice(0, 3), ...(interleaved ? [pairs, 2] : [2, pairs])]);
  const signedSin = tt.stack([sin.neg(), sin], axis);
  const turned = inPairs.mul(cos.unsqueeze(axis)).add(inPairs.flip(axis).mul(signedSin));
  const whole = as(turned, x.dtype).reshape(turning.shape);
  return rest.shape[3] > 0 ? tt.concat([whole, rest], 3) : whole;
}

const attention = op(
  7,
  {
    is_causal: 0,
    kv_num_heads: NUMBER,
    q_num_heads: NUMBER,
    left_window_size: -1,
    right_window_size: -1,
    qk_matmul_output_mode: oneOf(0, 1, 2, 3),
    scale: NUMBER,
    softcap: 0,
    /** It is never less than f32. */
    softmax_precision: NUMBER,
  },
  (call, attributes) => {
    const { left_window_size: left, right_window_size: right, scale, softcap } = attributes;
    const isJoined = call.type(0).shape.length === 3;
    const [q, ownKeys, ownValues] = [
      attributes.q_num_heads,
      attributes.kv_num_heads,
      attributes.kv_num_heads,
    ].map((heads, index) => (isJoined ? splitHeads(call.input(index), heads) : call.input(index)));
    const [k, v] = [afterPast(call.optional(4), ownKeys), afterPast(call.optional(5), ownValues)];
    const [queries, keys] = [q.shape[2], k.shape[2]];

    const lengths = call.has(6) ? alongAxis(call.input(6), 0, 3) : undefined;
    const places = counting(call, queries).add(lengths?.sub(queries) ?? keys - ownKeys.shape[2]);
    const ends = [
      ...(lengths ? [lengths] : []),
      ...(attributes.is_causal ? [places.add(1)] : []),
      ...(right >= 0 ? [places.add(Math.min(right, keys + queries) + 1)] : []),
    ];
    const given = call.optional(3);
    const added = given && (given.dtype === "bool" ? tt.where(given, 0, -Infinity) : asFloat(given));
    const scoring = {
      scale,
      softcap,
      mask:
        added &&
        padAxis(call, added, added.shape.length - 1, [0, keys - (added.shape.at(-1) as number)], -Infinity),
      keyStart: left >= 0 ? places.sub(Math.min(left, keys + queries)) : undefined,
      keyEnd: ends.length > 0 ? ends.reduce((a, b) => a.minimum(b)) : undefined,
    };
    const y = attend(call, q, k, v, scoring);
    const scores = call.wants(3)
      ? as(stagesOf(call, q, k, scoring)[attributes.qk_matmul_output_mode], q.dtype)
      : undefined;
    return [isJoined ? joinHeads(y) : y, k, v, scores];
  },
);

const linearAttention = op(
  6,
  {
    chunk_size: 64,
    kv_num_heads: required(NUMBER),
    q_num_heads: required(NUMBER),
    v_num_heads: 0,
    scale: 0,
    update_rule: oneOf("gated_delta", "linear", "gated", "delta"),
  },
  (call, { kv_num_heads, q_num_heads, v_num_heads, scale, update_rule: rule }) => {
    const heads = v_num_heads || kv_num_heads;
    const inHeads = (index: number, count: number): Tensor => splitHeads(as(call.input(index), "f32"), count);
    const q = repeatHeads(inHeads(0, q_num_heads), v_num_heads || q_num_heads);
    const [k, v] = [repeatHeads(inHeads(1, kv_num_heads), heads), inHeads(2, heads)];
    const decay = rule.startsWith("gated") ? inHeads(4, heads).exp() : undefined;
    const rate = rule.endsWith("delta") ? inHeads(5, call.type(5).shape[2]) : undefined;
    const [batch, , tokens, depth] = k.shape;
    const past =
      call.optional(3) ??
      tt.zeros([batch, heads, depth, v.shape[3]], { dtype: call.type(0).dtype, device: call.device });
    call.interpreter.spend(tokens);

    let state = as(past, "f32");
    const outputs = [sliceAlong(repeatHeads(v, q.shape[1]), 2, [0, 0])];
    const states = [sliceAlong(state.unsqueeze(1), 1, [0, 0])];
    for (let token = 0; token < tokens; token++) {
      const row = (x: Tensor): Tensor => sliceAlong(x, 2, [token, token + 1]);
      if (decay) state = state.mul(row(decay).transpose(2, 3));
      const news = rate ? row(v).sub(row(k).matmul(state, call.product)).mul(row(rate)) : row(v);
      state = state.add(row(k).transpose(2, 3).mul(news));
      outputs.push(row(q).matmul(repeatHeads(state, q.shape[1]), call.product));
      states.push(state.unsqueeze(1));
    }
    const y = as(times(joinHeads(tt.concat(outputs, 2)), scale || depth ** -0.5), call.type(0).dtype);
    return [y, as(state, past.dtype), call.wants(2) ? as(tt.concat(states, 1), past.dtype) : undefined];
  },
);

export const ATTENTION_OPS: Ops = {
  Attention: attention,
  LinearAttention: linearAttention,
  RotaryEmbedding: op(
    4,
    { interleaved: 0, num_heads: NUMBER, rotary_embedding_dim: 0 },
    (call, attributes) => {
      const given = call.input(0);
      const x = given.shape.length === 3 ? splitHeads(given, attributes.num_heads) : given;
      const angles = [1, 2].map((index) =>
        call.has(3) ? call.input(index).gather(call.input(3)) : call.input(index),
      );
      demand(
        2 * angles[0].shape[2] === (attributes.rotary_embedding_dim || x.shape[3]),
        "its caches are of another width",
      );
      const y = rotated(x, angles, attributes.interleaved);
      return x === given ? y : joinHeads(y);
    },
  ),
};
