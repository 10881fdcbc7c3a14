import { TenstileError } from "../../../errors.js";
import { copyKernel } from "../../../schedule/build-kernel.js";
import type { Kernel } from "../../../schedule/kernel.js";
import type { Context, Lowered } from "../program.js";
import { lowerAttention } from "./attention.js";
import { lowerElementwise } from "./elementwise.js";
import { lowerNormalize, lowerReduce } from "./lines.js";
import { lowerMatmul } from "./matmul.js";

/** Turns a fused kernel into one launch on a card. */
export function lower(kernel: Kernel, context: Context): Lowered {
  const { head } = kernel;
  if (!head) return lowerElementwise(kernel, context);
  switch (head.kind) {
    case "reduce":
      return lowerReduce(kernel, head, context);
    case "normalize":
      return lowerNormalize(kernel, head, context);
    case "matmul":
      return lowerMatmul(kernel, head, context);
    case "attention":
      return lowerAttention(kernel, head, context);
    case "quantize":
      // The writer of a packed buffer does the rounding.
      return lowerElementwise(copyKernel(head.source, kernel.output), context);
    default:
      throw new TenstileError("INTERNAL", `A card has no ${head.kind} kernel: it is scheduled as a copy`);
  }
}
