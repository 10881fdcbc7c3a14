// Copies, for the addon's kernels that take only contiguous operands.
import type { Access } from "../../../compiler/kernel.js";
import { copyKernel, wholeBuffer } from "../../../compiler/schedule/build-kernel.js";
import type { DType } from "../../../ir/dtype.js";
import type { TensorType } from "../../../ir/shape.js";
import { isContiguous } from "../../../ir/view.js";
import { bodyOf, elementwiseStage } from "./body.js";
import type { AddSlot, Stage } from "./stage.js";

export function temporary(type: TensorType, addSlot: AddSlot): Access {
  return wholeBuffer(addSlot(type), type);
}

export function copyStage(source: Access, output: Access): Stage {
  return elementwiseStage(bodyOf(copyKernel(source, output)));
}

/** The same elements side by side in `dtype`, and the stage that puts them so if they are not already. */
export function contiguous(source: Access, dtype: DType, addSlot: AddSlot): [Access, Stage[]] {
  if (source.buffer.dtype === dtype && isContiguous(source.view)) return [source, []];
  const copy = temporary({ dtype, shape: source.view.shape }, addSlot);
  return [copy, [copyStage(source, copy)]];
}
