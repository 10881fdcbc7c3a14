// Matmul and attention.

import { dtypeNumber } from "../../../addon/numberings.js";
import { type Access, type KernelOf, lastLength } from "../../../compiler/kernel.js";
import { type ComputeType, computeTypeOf, type DType } from "../../../ir/dtype.js";
import { attentionOperands, BLOCK_KEYS } from "../../../ir/ops/attention.js";
import { sizeOf } from "../../../ir/shape.js";
import { SLOWDOWN } from "../costs.js";
import { formatAccess } from "../listing.js";
import type { Writer } from "../writer.js";
import { type Body, bodyOf, endingIn } from "./body.js";
import { ROW_COST, type Stage } from "./stage.js";

/** Of an element of a matrix that cannot be loaded a vector at a time. */
const PICKING_COST = 25;
const SCORE_COST = 10;
/** A product with fewer columns still computes a whole vector of them. */
const FEWEST_COLUMNS = 8;
/** In f32, so many rows take no longer than fetching the weights that they share. */
const ROWS_FOR_ONE_FETCH = 3;
const LOADED_AS_VECTORS: readonly DType[] = ["f32", "bf16", "f16"];

export function lowerMatmul(kernel: KernelOf<"matmul">): Stage[] {
  const [body, [a, b]] = [bodyOf(kernel), kernel.anchor.operands];
  const { shape } = kernel;
  const type = computeTypeOf(a.buffer.dtype);
  const rows = shape[shape.length - 2];
  const passes = sizeOf(shape.slice(0, -2)) * (type === "f32" ? Math.ceil(rows / ROWS_FOR_ONE_FETCH) : rows);
  const products = passes * lastLength(a) * Math.max(lastLength(b), FEWEST_COLUMNS);
  const isRough = kernel.anchor.precision === "medium" || kernel.anchor.precision === "low";
  const stage: Stage = {
    cost:
      sizeOf(shape.slice(0, -2)) * ROW_COST + products * SLOWDOWN[type] + costOfReading(a) + costOfReading(b),
    encode(writer) {
      writeProduct(writer.kernel("matmul"), body, type);
      writer.add(lastLength(a), Number(isRough)).packedFlag(b.slot).walk(a).walk(b);
    },
    list: () => [`anchor = matmul ${formatAccess(a)}, ${formatAccess(b)}`],
  };
  return [endingIn(body, stage)];
}

export function lowerAttention(kernel: KernelOf<"attention">): Stage[] {
  const { shape, anchor } = kernel;
  const body = bodyOf(kernel);
  const { q, k, v, mask, keyStart, keyEnd, blockTable } = attentionOperands(anchor, anchor.operands);
  const [rows, width] = k.view.shape.slice(-2);
  const blocks = blockTable ? lastLength(blockTable) : 0;
  const keys = blockTable ? blocks * BLOCK_KEYS : rows;
  const forEachQuery = ROW_COST + keys * (width + lastLength(v) + SCORE_COST);
  const stage: Stage = {
    cost: sizeOf(shape.slice(0, -1)) * forEachQuery + costOfReading(k) + costOfReading(v),
    encode(writer) {
      writeProduct(writer.kernel("attention"), body, "f32");
      writer
        .add(rows, blocks, width, anchor.scale, anchor.softcap ?? 0)
        .walk(q)
        .walk(k)
        .walk(v);
      if (blockTable) writer.walk(blockTable);
      for (const operand of [mask, keyStart, keyEnd]) writer.optionalWalk(operand);
    },
    list: () => [`anchor = attention ${[q, k, v].map(formatAccess).join(", ")}`],
  };
  return [endingIn(body, stage)];
}

/** A result that needs no more work goes straight to its output. */
export function isDirect({ program, output }: Body, type: ComputeType): boolean {
  const isOnlyAnchor = program.operations.length === 1 && program.operations[0].kind === "anchor";
  return isOnlyAnchor && output.buffer.dtype === type && !output.lookup && output.view.strides.at(-1) === 1;
}

export function writeProduct(writer: Writer, body: Body, type: ComputeType): void {
  const { shape, output } = body;
  writer.add(shape.length - 2, ...shape, dtypeNumber(type));
  writer.optionalWalk(isDirect(body, type) ? output : undefined).body(body);
}

function costOfReading({ buffer, view }: Access): number {
  const isQuick = LOADED_AS_VECTORS.includes(buffer.dtype) && view.strides.slice(-2).includes(1);
  return isQuick ? 0 : sizeOf(view.shape) * PICKING_COST;
}
