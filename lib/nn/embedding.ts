import type { Tensor } from "../index.js";
import type { Layer } from "./layer.js";
import { affine } from "./linear.js";
import type { Weights } from "./weights.js";

const LM_HEAD = "lm_head.weight";

function lookUpIn([first, ...later]: readonly Tensor[]): Layer {
  if (later.length === 0) return (ids) => first.gather(ids).cast("f32");
  return (ids) => {
    const rowsOf = (piece: Tensor, own: Tensor): Tensor =>
      piece.gather(own.clamp(0, piece.shape[0] - 1)).cast("f32");
    let [rows, own] = [rowsOf(first, ids), ids.sub(first.shape[0])];
    for (const piece of later)
      [rows, own] = [own.less(0).unsqueeze(1).where(rows, rowsOf(piece, own)), own.sub(piece.shape[0])];
    return rows;
  };
}

/** PyTorch's `Embedding`: from one i32 for each token to its row of a table. */
export function embedding(weights: Weights, name: string, rows: number, width: number): Layer {
  return lookUpIn(weights.takeTable(`${name}.weight`, [rows, width]));
}

/** A language model's token embedding, and its `lm_head` from a state to logits. A tied head is the table itself. */
export async function embeddingAndHead(
  weights: Weights,
  name: string,
  rows: number,
  width: number,
  { tied }: { readonly tied: boolean },
): Promise<[embed: Layer, lmHead: Layer]> {
  if (tied) await weights.tie(`${name}.weight`, LM_HEAD);
  const table = weights.takeTable(`${name}.weight`, [rows, width]);
  const head = tied && !weights.has(LM_HEAD) ? table : weights.takeTable(LM_HEAD, [rows, width]);
  if (head === table) weights.assign(head, "embedding", "head");
  else weights.assign(head, "head");
  // A product of two narrow operands would be stored narrow, which is too coarse for logits.
  return [lookUpIn(table), (states) => affine(head, undefined, weights.headPrecision)(states.cast("f32"))];
}
