// A card's attention kernel has no soft cap, so there it is spelled in plain ops, which keeps the KV cache on the card.
import { arange, type Tensor, where } from "../index.js";
import { BLOCK_KEYS } from "../ir/ops/attention.js";
import type { Precision } from "../ir/ops/matmul.js";

interface Options {
  readonly precision: Precision;
  readonly scale?: number;
  readonly softcap?: number;
  readonly keyStart?: Tensor;
  readonly keyEnd: Tensor;
  readonly blockTable: Tensor;
}

/** Far below any capped score. With -Infinity, a row that fills up the step would be NaN. */
const UNSEEN = -1e30;

/** `q` is `[heads, queries, headDim]` for one sequence, or `[sequences, heads, 1, headDim]`. */
export function cappedAttention(q: Tensor, keys: Tensor, values: Tensor, options: Options): Tensor {
  const [kvHeads, , headDim] = keys.shape;
  const { precision, scale = headDim ** -0.5, softcap = 1, keyStart, keyEnd, blockTable } = options;
  const [sequences, queries] = [q.shape.at(-4) ?? 1, q.shape.at(-2) as number];
  const table = blockTable.reshape([sequences, -1]);
  const gathered = (pool: Tensor): Tensor =>
    pool
      .reshape([kvHeads, -1, BLOCK_KEYS, headDim])
      .gather(table, 1)
      .reshape([kvHeads, sequences, 1, -1, headDim])
      .transpose(0, 1);
  const places = arange(table.shape[1] * BLOCK_KEYS, { device: q.device, dtype: "i32" });
  const ofQueries = (bounds: Tensor): Tensor => bounds.reshape([sequences, 1, 1, queries, 1]);
  const isBefore = places.less(ofQueries(keyEnd));
  const isSeen = keyStart ? isBefore.logicalAnd(places.greaterEqual(ofQueries(keyStart))) : isBefore;

  const grouped = q.reshape([sequences, kvHeads, -1, queries, headDim]);
  const products = grouped.matmul(gathered(keys).transpose(-1, -2), { precision }).cast("f32");
  const weights = where(
    isSeen,
    products
      .mul(scale / softcap)
      .tanh()
      .mul(softcap),
    UNSEEN,
  ).softmax(-1);
  // The rows after a sequence's end hold what another left there.
  const isOwn = places.reshape([-1, 1]).less(ofQueries(keyEnd).max(-2, { keepDims: true }));
  return weights
    .cast(q.dtype)
    .matmul(where(isOwn, gathered(values), 0), { precision })
    .reshape(q.shape);
}
