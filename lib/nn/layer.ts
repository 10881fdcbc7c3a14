// Layers take activations that are `[tokens, width]`. A norm gives the activation dtype, which is f32 or on a card bf16,
// and the block after it keeps to that between its products. The sum of a residual connection is always f32.
import type { Tensor } from "../index.js";
import type { Precision } from "../ir/ops/matmul.js";

export type Layer = (x: Tensor) => Tensor;

/**
 * The options of a product of activations. No model needs a card's true f32, which is far slower. With bf16, twice the
 * speed costs only the last bit of each activation.
 */
export function productOf({ dtype }: Tensor, wanted?: Precision): { readonly precision: Precision } {
  return { precision: wanted ?? (dtype === "f32" ? "high" : "medium") };
}
