// The CPU's kernels. It is where all else falls back to, so it must have one for each anchor with no decomposition.
import type { Kernel, KernelOf } from "../../../compiler/kernel.js";
import type { AnchorOp, OpsWith } from "../../../ir/ops/index.js";
import { bodyOf, elementwiseStage } from "./body.js";
import { lowerConv } from "./conv.js";
import { lowerCumsum } from "./cumsum.js";
import { lowerNormalize } from "./normalize.js";
import { lowerAttention, lowerMatmul } from "./products.js";
import { dequantizing, lowerQuantize, lowerQuantizedMatmul, multipliesIntegers } from "./quantized.js";
import { lowerReduce } from "./reduce.js";
import { lowerSort } from "./sort.js";
import type { AddSlot, Stage } from "./stage.js";
import { lowerTiles } from "./tiles.js";

type Lowering<K extends Kernel> = (kernel: K, addSlot: AddSlot) => Stage[];
type Kernels<Ops extends AnchorOp> = { readonly [Op in Ops]: Lowering<KernelOf<Op>> };

export const CPU_KERNELS: Kernels<Exclude<AnchorOp, OpsWith<{ decompose: object }>>> &
  Partial<Kernels<AnchorOp>> = {
  reduce: lowerReduce,
  normalize: lowerNormalize,
  matmul: (kernel, addSlot) =>
    multipliesIntegers(kernel) ? lowerQuantizedMatmul(kernel, addSlot) : lowerMatmul(kernel),
  quantize: lowerQuantize,
  attention: lowerAttention,
  conv: lowerConv,
  cumsum: lowerCumsum,
  sort: lowerSort,
  tilize: lowerTiles,
  untilize: lowerTiles,
};

export function lowerKernel(given: Kernel, addSlot: AddSlot): Stage[] {
  const [kernel, stages] = dequantizing(given, addSlot);
  if (!kernel.anchor) return [...stages, elementwiseStage(bodyOf(kernel))];
  return [...stages, ...(CPU_KERNELS[kernel.anchor.op] as Lowering<Kernel>)(kernel, addSlot)];
}
