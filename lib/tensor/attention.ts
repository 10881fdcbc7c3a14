import { checkShape } from "../ir/arguments.js";
import { categoryOf, computeTypeOf } from "../ir/dtype.js";
import { type AttentionExtra, BLOCK_KEYS } from "../ir/ops/attention.js";
import { FLOAT, workingDType } from "../ir/promotion.js";
import { broadcastShapes, broadcastsTo, formatShape, MAX_RANK, type Shape } from "../ir/shape.js";
import type { Device } from "../runtime/device.js";
import type { Value } from "../runtime/value.js";
import { A_BOOLEAN, A_NUMBER, A_POSITIVE, ANYTHING, checkOptions } from "../support/arguments.js";
import { expected, TenstileError } from "../support/errors.js";
import { asI32, type Integers } from "./indices.js";
import { factorOf } from "./matmul.js";
import { commonDType } from "./operands.js";
import { A_PRECISION, type PrecisionOptions, precisionOf } from "./precision.js";
import { checkTensor, deviceOf, Tensor } from "./tensor.js";
import { apply, converted, derive, filled, reshaped, select, stretched } from "./values.js";

export interface AttentionOptions extends PrecisionOptions {
  /** Broadcasts to `[..., queries, keys]`. A float is added to the scores; a bool is true where a query may look. */
  readonly mask?: Tensor;
  /** Each query sees no key after its own. The queries are the last of the keys. */
  readonly causal?: boolean;
  /** `1 / sqrt(depth)` by default. */
  readonly scale?: number;
  /** Makes each scaled product x `softcap * tanh(x / softcap)`, as Gemma 2 does. A card leaves such attention to the CPU. */
  readonly softcap?: number;
  /** For each entry of the first axis, how many of its keys are real. The rest may hold anything. */
  readonly lengths?: Integers;
  /** The first key that each query sees. It broadcasts to `[..., queries]`. */
  readonly keyStart?: Integers;
  /** The key after the last that each query sees. */
  readonly keyEnd?: Integers;
  /**
   * Makes k and v a pool of blocks of 32 rows, and lists the blocks that hold the keys, in order. It broadcasts to
   * `[..., 1, blocks]`. The other options count these keys, and an entry that no query's range reaches may be anything.
   */
  readonly blockTable?: Integers;
}

const CHECKS = {
  mask: ANYTHING,
  causal: A_BOOLEAN,
  scale: A_NUMBER,
  softcap: A_POSITIVE,
  lengths: ANYTHING,
  keyStart: ANYTHING,
  keyEnd: ANYTHING,
  blockTable: ANYTHING,
  precision: A_PRECISION,
};

/**
 * `softmax(scale * q k' + mask) v` in one kernel, for `[..., heads, length, depth]`. k and v may have fewer heads
 * than q, each serving a run of q's. A query that sees no key gives zeros.
 */
export function attention(q: Tensor, k: Tensor, v: Tensor, options: AttentionOptions = {}): Tensor {
  const operands = [q, k, v].map((x) => checkTensor("attention", x));
  const device = deviceOf("attention", [
    ...operands,
    ...Object.values(checkOptions("attention", options, CHECKS)),
  ]);
  const dtype = workingDType("attention", FLOAT, commonDType("attention", operands));
  if (computeTypeOf(dtype) !== "f32")
    throw expected("attention", "f32 or a narrower float", dtype, "INVALID_DTYPE");

  const { batch, group } = layoutOf(q.shape, k.shape, v.shape);
  const [queries, depth] = q.shape.slice(-2);
  const [rows, width] = v.shape.slice(-2);
  const table =
    options.blockTable === undefined ? undefined : tableOf(options.blockTable, batch, rows, device);
  const blocks = table?.type.shape.at(-1) ?? 0;
  const keys = table ? blocks * BLOCK_KEYS : rows;
  const type = { dtype, shape: checkShape("attention", [...batch, queries, width]) };
  const extras = visibilityOf(options, [...batch, queries], keys, device);
  const [query, key, value] = operands.map((x) => factorOf("attention", x, dtype));
  if (keys === 0) return new Tensor(device, filled(device.session, type, 0));

  // Heads that share keys become an axis of their own, along which k and v are broadcast.
  const split = group > 1 ? [...batch.slice(0, -1), batch[batch.length - 1] / group, group] : batch;
  const ofQueries = (x: Value, matrix: Shape): Value =>
    reshaped(stretched(x, [...batch, ...matrix]), [...split, ...matrix]);
  const ofKeys = (x: Value): Value => {
    const { shape } = x.type;
    return stretched(group > 1 ? reshaped(x, shape.toSpliced(-2, 0, 1)) : x, [...split, ...shape.slice(-2)]);
  };
  const inputs = [ofQueries(query, [queries, depth]), ofKeys(key), ofKeys(value)];
  if (table) extras.set("blockTable", table);
  const matrixOf = {
    mask: [queries, keys],
    keyStart: [queries, 1],
    keyEnd: [queries, 1],
    blockTable: [1, blocks],
  };
  for (const [name, extra] of extras) inputs.push(ofQueries(extra, matrixOf[name]));
  const scale = options.scale ?? 1 / Math.sqrt(depth);
  const precision = precisionOf(options, operands);
  const result = derive(
    { op: "attention", scale, softcap: options.softcap, precision, extras: [...extras.keys()] },
    type,
    inputs,
  );
  result.mayFail = table !== undefined;
  return new Tensor(device, result);
}

function tableOf(given: Integers, batch: Shape, poolRows: number, device: Device): Value {
  if (poolRows === 0 || poolRows % BLOCK_KEYS !== 0) {
    const wanted = `k and v of whole blocks of ${BLOCK_KEYS} rows beside a blockTable`;
    throw expected("attention", wanted, poolRows, "INVALID_SHAPE");
  }
  const table = asI32("attention", given, device);
  const { shape } = table.type;
  if (shape.length === 0)
    throw expected("attention", "a blockTable of at least one axis", shape, "INVALID_SHAPE");
  checkFits("blockTable", shape, [...batch, 1, shape[shape.length - 1]]);
  return table;
}

/** The result's leading axes, and how many of q's heads share one of k's. */
function layoutOf(q: Shape, k: Shape, v: Shape): { batch: Shape; group: number } {
  const where = `attention of q ${formatShape(q)}, k ${formatShape(k)} and v ${formatShape(v)}`;
  const hasRank = [q, k, v].every(({ length }) => length >= 2 && length < MAX_RANK);
  if (!hasRank || q.at(-1) !== k.at(-1) || q.at(-1) === 0 || k.at(-2) !== v.at(-2)) {
    throw new TenstileError("INVALID_SHAPE", `${where}: q and k must have one depth, and k and v one length`);
  }
  const keyBatch = broadcastShapes(where, [k.slice(0, -2), v.slice(0, -2)]);
  const [heads, keyHeads] = [q.at(-3) ?? 1, keyBatch.at(-1) ?? 1];
  const group = keyHeads > 1 && heads > 0 && heads % keyHeads === 0 ? heads / keyHeads : 1;
  return {
    batch: broadcastShapes(where, [q.slice(0, -2), group > 1 ? keyBatch.with(-1, heads) : keyBatch]),
    group,
  };
}

/** All the ways of hiding keys, as a mask to add and one range of keys for each query. */
function visibilityOf(
  options: AttentionOptions,
  rows: Shape,
  keys: number,
  device: Device,
): Map<AttentionExtra, Value> {
  function column(name: string, integers: Value, shape: Shape = integers.type.shape): Value {
    checkFits(name, shape, rows);
    return reshaped(integers, [...shape, 1]);
  }
  const integers = (given: Integers): Value => asI32("attention", given, device);
  const { mask, causal, lengths, keyStart, keyEnd } = options;
  const queries = rows[rows.length - 1];

  const ends = keyEnd === undefined ? [] : [column("keyEnd", integers(keyEnd))];
  if (causal)
    ends.push(
      column("causal", integers(Int32Array.from({ length: queries }, (_, i) => i + 1 + keys - queries))),
    );
  if (lengths !== undefined) {
    const counts = integers(lengths);
    const { shape } = counts.type;
    if (shape.length > Math.min(rows.length - 1, 1))
      throw expected("attention", "one length for each entry of the first axis", shape, "INVALID_SHAPE");
    ends.push(
      column(
        "lengths",
        counts,
        rows.map((_, axis) => shape[axis] ?? 1),
      ),
    );
  }

  const extras = new Map<AttentionExtra, Value>();
  if (mask !== undefined) extras.set("mask", additiveMask(checkTensor("attention", mask), [...rows, keys]));
  if (keyStart !== undefined) extras.set("keyStart", column("keyStart", integers(keyStart)));
  if (ends.length > 0)
    extras.set(
      "keyEnd",
      ends.reduce((a, b) => apply("minimum", a, b)),
    );
  return extras;
}

function additiveMask(mask: Tensor, scores: Shape): Value {
  checkFits("mask", mask.shape, scores);
  const value = mask.value("attention");
  if (categoryOf(mask.dtype) === "float")
    return computeTypeOf(mask.dtype) === "f32" ? value : converted(value, "f32");
  if (mask.dtype !== "bool")
    throw expected("attention", "a mask of bools or floats", mask.dtype, "INVALID_DTYPE");
  const scalar = (x: number): Value => filled(value.session, { dtype: "bf16", shape: [] }, x);
  return select(value, scalar(0), scalar(-Infinity));
}

function checkFits(name: string, shape: Shape, target: Shape): void {
  if (broadcastsTo(shape, target)) return;
  throw new TenstileError(
    "INVALID_SHAPE",
    `attention: ${name} ${formatShape(shape)} does not broadcast to ${formatShape(target)}`,
  );
}
