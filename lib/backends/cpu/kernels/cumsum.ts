import { dtypeNumber } from "../../../addon/numberings.js";
import type { KernelOf } from "../../../compiler/kernel.js";
import { computeTypeOf, type DType } from "../../../ir/dtype.js";
import { sizeOf } from "../../../ir/shape.js";
import { formatAccess } from "../listing.js";
import { contiguous, copyStage, temporary } from "./copies.js";
import { type AddSlot, REACHING_COST, type Stage } from "./stage.js";

const TERM_COST = 2 * REACHING_COST;

/** The parts of complex numbers are summed apart, as neighbouring columns of reals. */
const PARTS: Partial<Record<DType, DType>> = { c64: "f32", c128: "f64" };

/** The addon sums contiguous values of a compute type, so others are copied on the way in and out. */
export function lowerCumsum({ anchor, output }: KernelOf<"cumsum">, addSlot: AddSlot): Stage[] {
  const { axis, operands } = anchor;
  const { shape } = operands[0].view;
  const dtype = computeTypeOf(output.buffer.dtype);
  const [terms, copying] = contiguous(operands[0], dtype, addSlot);
  const totals = dtype === output.buffer.dtype ? output : temporary({ ...output.buffer, dtype }, addSlot);
  const part = PARTS[dtype];
  const [outer, inner] = [sizeOf(shape.slice(0, axis)), sizeOf(shape.slice(axis + 1)) * (part ? 2 : 1)];
  const summing: Stage = {
    cost: outer * shape[axis] * inner * TERM_COST,
    encode(writer) {
      writer.kernel("cumsum", dtypeNumber(part ?? dtype), outer, shape[axis], inner);
      writer.add(terms.slot, terms.view.offset * (part ? 2 : 1), totals.slot);
    },
    list: () => [`cumsum ${formatAccess(terms)} along axis ${axis}`, `  store ${formatAccess(totals)}`],
  };
  return [...copying, summing, ...(totals === output ? [] : [copyStage(totals, output)])];
}
