// A card's kernels. Any other anchor is decomposed, or left to the CPU.
import type { Kernel, KernelOf } from "../../../compiler/kernel.js";
import { copyKernel } from "../../../compiler/schedule/build-kernel.js";
import type { AnchorOp } from "../../../ir/ops/index.js";
import { lowerAttention } from "./attention.js";
import { lowerConv } from "./conv.js";
import { lowerCumsum } from "./cumsum.js";
import { lowerCustom } from "./custom/index.js";
import { lowerElementwise } from "./elementwise.js";
import { lowerNormalize, lowerReduce } from "./lines.js";
import { lowerMatmul } from "./matmul.js";
import type { Context, Lowered } from "./program.js";
import { lowerSort } from "./sort.js";

type Lowering<K extends Kernel> = (kernel: K, context: Context) => Lowered | Lowered[];

export const CARD_KERNELS: { readonly [Op in AnchorOp]?: Lowering<KernelOf<Op>> } = {
  reduce: lowerReduce,
  normalize: lowerNormalize,
  cumsum: lowerCumsum,
  sort: lowerSort,
  matmul: lowerMatmul,
  conv: lowerConv,
  convTranspose: lowerConv,
  attention: lowerAttention,
  custom: lowerCustom,
  // The writer of a quantized buffer does the rounding.
  quantize: ({ anchor, output }, context) =>
    lowerElementwise(copyKernel(anchor.operands[0], output), context),
};

/** Turns a fused kernel into its launches, of which most kernels have one. */
export function lower(kernel: Kernel, context: Context): Lowered[] {
  const lowering = kernel.anchor ? (CARD_KERNELS[kernel.anchor.op] as Lowering<Kernel>) : lowerElementwise;
  return [lowering(kernel, context)].flat();
}
