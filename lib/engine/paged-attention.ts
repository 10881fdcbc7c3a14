import { assign, attention, type Tensor, zeros } from "../index.js";
import type { Precision } from "../ir/ops/matmul.js";
import { type Attend, splitHeads } from "../nn/attention.js";
import { productOf } from "../nn/layer.js";
import { cappedAttention } from "./capped-attention.js";
import type { Fields } from "./step.js";

/** Stores a step's keys and values in one layer of the KV cache, and has each token attend to its sequence so far. */
export function attendWithCache(cache: Tensor, step: Fields<Tensor>, precision?: Precision): Attend {
  return (qkv, kvHeads, { window, scale, softcap } = {}) => {
    assign(cache, qkv.slice([-2 * kvHeads]), { indices: step.slots, axis: 1, uniqueIndices: true });
    const [keys, values] = [cache.slice([0, kvHeads]), cache.slice([kvHeads])];
    const q = qkv.slice([0, -2 * kvHeads]);
    const [heads, tokens, headDim] = q.shape;
    const attended = zeros([tokens, heads * headDim], { device: q.device, dtype: q.dtype });

    function attend(rowsOf: (x: Tensor) => Tensor, keyEnd: Tensor, blockTable: Tensor): void {
      const keyStart = window === undefined ? undefined : keyEnd.sub(window);
      const options = { scale, softcap, keyStart, keyEnd, blockTable, ...productOf(q, precision) };
      const run = softcap !== undefined && q.device.name !== "cpu" ? cappedAttention : attention;
      const result = run(rowsOf(q), keys, values, options);
      assign(rowsOf(splitHeads(attended, heads)), result);
    }
    const [prefills, decodes] = [step.prefillEnds.shape[0], step.decodeEnds.shape[0]];
    if (prefills > 0) attend((x) => x.slice(null, [0, prefills]), step.prefillEnds, step.prefillTable);
    if (decodes > 0) {
      attend(
        (x) => x.slice(null, [prefills]).transpose(0, 1).reshape([decodes, heads, 1, headDim]),
        step.decodeEnds.reshape([decodes, 1, 1]),
        step.decodeTables.reshape([decodes, 1, 1, -1]),
      );
    }
    return attended;
  };
}
