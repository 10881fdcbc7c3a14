import { expected } from "../../support/errors.js";
import { matrices } from "../reference/arrays.js";
import { softmax, sum } from "../reference/statistics.js";
import type { OpDefinition } from "./definition.js";
import { batchRule, factorRules, type Precision } from "./matmul.js";

export type AttentionExtra = "mask" | "keyStart" | "keyEnd" | "blockTable";

/** The keys that one entry of a block table stands for. It is the side of a card's tile. */
export const BLOCK_KEYS = 32;

/**
 * `(q, k, v, ...extras)`: `softmax(scale * q k' + mask) v`, computed in f32. Heads are batch axes, and those that share
 * keys have a stride of 0 in k and v. A query sees only the keys from `keyStart` up to `keyEnd`: the others may hold
 * anything. One that sees none gives zeros.
 */
export interface Attention {
  readonly op: "attention";
  readonly scale: number;
  /** Each scaled product x becomes `softcap * tanh(x / softcap)`, before the mask is added. */
  readonly softcap?: number;
  readonly precision: Precision;
  readonly extras: readonly AttentionExtra[];
}

export interface AttentionOperands<T> {
  /** `[...batch, Q, D]`, `[...batch, K, D]` and `[...batch, K, E]`. */
  readonly q: T;
  readonly k: T;
  readonly v: T;
  /** A float, `[...batch, Q, K]`. A key masked with -Infinity counts as unseen. */
  readonly mask?: T;
  /** i32, `[...batch, Q, 1]`, clamped to the keys that there are. */
  readonly keyStart?: T;
  readonly keyEnd?: T;
  /**
   * i32, `[...batch, 1, B]`. k and v are then a pool of whole blocks, and there are 32 B keys, of which key j is the
   * pool's row `32 * blockTable[j >> 5] + (j & 31)`. Only the entries for keys within some query's range are looked at.
   * One outside the pool fails the run with OUT_OF_RANGE.
   */
  readonly blockTable?: T;
}

export function attentionOperands<T>(
  { extras }: Attention,
  [q, k, v, ...rest]: readonly T[],
): AttentionOperands<T> {
  return { q, k, v, ...Object.fromEntries(extras.map((name, i) => [name, rest[i]])) };
}

export const attention = {
  arity: ({ extras }) => 3 + extras.length,
  anchor: {
    reads: "views",
    writes: "view",
    shape: ({ inputs: [q, , v] }) => q.shape.with(-1, v.shape[q.shape.length - 1]),
  },
  *rules(node) {
    const { q, k, v, blockTable } = attentionOperands(node, node.inputs);
    yield* factorRules(node, [q, k, v]);
    yield batchRule(node.inputs);
    yield [q.shape.length >= 2 && q.shape.at(-1) === k.shape.at(-1), "the inner lengths must match"];
    if (!blockTable) return;
    yield [blockTable.dtype === "i32" && blockTable.shape.at(-2) === 1, "a block table is one row of i32"];
    yield [k.shape[k.shape.length - 2] % BLOCK_KEYS === 0, "a pool holds whole blocks"];
  },
  attributes: ({ scale, softcap, precision, extras }) => [
    `scale ${scale}`,
    ...(softcap ? [`softcap ${softcap}`] : []),
    `precision ${precision}`,
    ...extras,
  ],
  reference(node, inputs) {
    const operands = inputs.map((values, i) => matrices(values as number[], node.inputs[i].shape));
    const { q, k, v, mask, keyStart, keyEnd, blockTable } = attentionOperands(node, operands);
    const capped = (x: number): number => (node.softcap ? node.softcap * Math.tanh(x / node.softcap) : x);
    return q.flatMap((queries, batch) =>
      queries.flatMap((query, row) => {
        const table = blockTable?.[batch][0];
        const keys = table ? table.length * BLOCK_KEYS : k[batch].length;
        const [start, end] = [keyStart?.[batch][row][0] ?? 0, keyEnd?.[batch][row][0] ?? Infinity];
        const seen = [...Array(keys).keys()]
          .filter((key) => key >= start && key < end)
          .map((key) => ({
            at: table ? rowInPool(table, key, k[batch].length) : key,
            bias: mask?.[batch][row][key] ?? 0,
          }))
          .filter(({ bias }) => bias !== -Infinity);
        const scores = seen.map(
          ({ at, bias }) => capped(node.scale * sum(query.map((x, d) => x * k[batch][at][d]))) + bias,
        );
        const weights = seen.length > 0 ? softmax(scores) : [];
        return v[batch][0].map((_, e) => sum(seen.map(({ at }, i) => weights[i] * v[batch][at][e])));
      }),
    );
  },
  mayFail: ({ extras }) => extras.includes("blockTable"),
} satisfies OpDefinition<Attention>;

function rowInPool(table: readonly number[], key: number, rows: number): number {
  const [block, blocks] = [table[Math.floor(key / BLOCK_KEYS)], rows / BLOCK_KEYS];
  if (block >= 0 && block < blocks) return block * BLOCK_KEYS + (key % BLOCK_KEYS);
  throw expected("attention", `a block from 0 to ${blocks - 1}`, block, "OUT_OF_RANGE");
}
