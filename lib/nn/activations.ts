import type { Tensor } from "../index.js";
import type { Layer } from "./layer.js";

/** The tanh form, as `x * sigmoid(2u)`, which is `x * (1 + tanh(u)) / 2` without its cancellation. */
function approximateGelu(x: Tensor): Tensor {
  const inner = x.mul(x).mul(0.044715).add(1).mul(x);
  return x.mul(inner.mul(2 * Math.sqrt(2 / Math.PI)).sigmoid());
}

/** By their names in config.json. */
export const ACTIVATIONS: Readonly<Record<string, Layer>> = {
  gelu: (x) => x.gelu(),
  gelu_new: approximateGelu,
  gelu_pytorch_tanh: approximateGelu,
  relu: (x) => x.relu(),
  silu: (x) => x.silu(),
  swish: (x) => x.silu(),
};
