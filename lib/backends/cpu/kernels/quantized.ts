// Buffers in q8 and q4: making them, multiplying by them in integers, and reading them for any other use.
import {
  type Access,
  changeAccesses,
  type Kernel,
  type KernelOf,
  readsOf,
} from "../../../compiler/kernel.js";
import { type Shape, sizeOf } from "../../../ir/shape.js";
import { panelBitsOf } from "../../../ir/storage-formats.js";
import { contiguousView, extentOf, reshapeView, type View } from "../../../ir/view.js";
import { formatAccess } from "../listing.js";
import { transposedMatrixOf } from "../packed-weights.js";
import { isInPanels, matrixOf } from "../panels.js";
import type { Writer } from "../writer.js";
import { bodyOf, endingIn } from "./body.js";
import { contiguous, temporary } from "./copies.js";
import { writeProduct } from "./products.js";
import type { AddSlot, Stage } from "./stage.js";

/** For each element. */
const [QUANTIZING_COST, DEQUANTIZING_COST] = [100, 15];
/** So many rows take no longer than a pass over f32 weights. */
const ROWS_FOR_ONE_PASS = 6;
/** The fewest that the other operand is rounded to. */
const ACTIVATION_BITS = { high: 16, medium: 8, low: 7 };

type RoundedMatmul = KernelOf<"matmul"> & { anchor: { precision: keyof typeof ACTIVATION_BITS } };

function writeQuantized(writer: Writer, { slot, buffer }: Access): Writer {
  return writer.add(slot, panelBitsOf(buffer.format), ...matrixOf(buffer));
}

/** All the rows as one matrix, and the stage that puts them so if they do not follow on evenly. */
function stacked(source: Access, addSlot: AddSlot): [Access, Stage[]] {
  const shape = matrixOf({ ...source.buffer, shape: source.view.shape });
  const [even, stages] = reshapeView(source.view, shape)
    ? [source, []]
    : contiguous(source, source.buffer.dtype, addSlot);
  return [{ ...even, view: reshapeView(even.view, shape) as View }, stages];
}

export function lowerQuantize({ anchor, output, shape }: KernelOf<"quantize">, addSlot: AddSlot): Stage[] {
  const [source, stages] = stacked(anchor.operands[0], addSlot);
  const stage: Stage = {
    cost: sizeOf(shape) * QUANTIZING_COST,
    encode: (writer) => writeQuantized(writer.kernel("quantize"), output).walk(source),
    list: () => [`quantize ${formatAccess(source)} to ${anchor.format} in ${formatAccess(output)}`],
  };
  return [...stages, stage];
}

/** Rounding the other operand to integers is for those who asked for less than "highest". */
export function multipliesIntegers(kernel: Kernel): kernel is RoundedMatmul {
  const { anchor, shape } = kernel;
  if (anchor?.op !== "matmul" || anchor.precision === "highest") return false;
  const weights = transposedMatrixOf(anchor, shape);
  return weights !== undefined && isInPanels(weights.buffer);
}

export function lowerQuantizedMatmul(kernel: RoundedMatmul, addSlot: AddSlot): Stage[] {
  const [body, [given, weights]] = [bodyOf(kernel), kernel.anchor.operands];
  const [a, stages] = stacked(given, addSlot);
  const stage: Stage = {
    cost: Math.ceil(a.view.shape[0] / ROWS_FOR_ONE_PASS) * sizeOf(weights.buffer.shape),
    encode(writer) {
      writeProduct(writer.kernel("quantizedMatmul"), body, "f32");
      writeQuantized(writer, weights).add(ACTIVATION_BITS[kernel.anchor.precision]).walk(a);
    },
    list: () => [`anchor = matmul in integers ${formatAccess(a)}, ${formatAccess(weights)}`],
  };
  return [...stages, endingIn(body, stage)];
}

/** The kernel with plain copies in place of the quantized buffers that it reads, and the stages that make those. */
export function dequantizing(kernel: Kernel, addSlot: AddSlot): [Kernel, Stage[]] {
  const kept = [kernel.output, multipliesIntegers(kernel) && kernel.anchor.operands[1]];
  const needsCopy = (access: Access): boolean => isInPanels(access.buffer) && !kept.includes(access);
  if (!readsOf(kernel).some(needsCopy)) return [kernel, []];
  const stages: Stage[] = [];

  function dequantized(source: Access, shape: Shape, rows?: Access): Access {
    const copy = temporary({ dtype: "f32", shape }, addSlot);
    stages.push({
      cost: sizeOf(shape) * DEQUANTIZING_COST,
      encode: (writer) =>
        writeQuantized(writer.kernel("dequantize"), source)
          .add(matrixOf(copy.buffer)[0])
          .optionalWalk(rows)
          .add(copy.slot),
      list: () => [`dequantize ${formatAccess(source)} to ${formatAccess(copy)}`],
    });
    return copy;
  }

  function plainFor(access: Access): Access {
    const { buffer, view, lookup } = access;
    if (!lookup || !gathersRows(access))
      return { ...dequantized(access, buffer.shape), view, ...(lookup && { lookup }) };
    // An embedding reads a few rows of a large table.
    const { indices } = lookup;
    const shape = view.shape.map((length, axis) => (indices.view.strides[axis] === 0 ? 1 : length));
    const copy = dequantized(access, [sizeOf(shape), lookup.stride], {
      ...indices,
      view: { ...indices.view, shape },
    });
    const rowStrides = contiguousView([...shape, lookup.stride]).strides;
    const strides = view.strides.map((stride, axis) => stride + (shape[axis] > 1 ? rowStrides[axis] : 0));
    return { ...copy, view: { ...view, strides } };
  }

  return [changeAccesses(kernel, (access) => (needsCopy(access) ? plainFor(access) : access)), stages];
}

/** Whether a lookup chooses among all of a buffer's rows, and the view stays within one. */
function gathersRows({ buffer, view, lookup }: Access): boolean {
  const [rows, depth] = matrixOf(buffer);
  return lookup?.stride === depth && lookup.length === rows && extentOf(view).last < depth;
}
