// The pieces that every family is made of. Activations are f32 and `[tokens, width]`, whatever the weights are.
import type { Tensor } from "../../index.js";
import type { Weights } from "../files/weights.js";

export type Layer = (x: Tensor) => Tensor;

/** For every product. A card's true f32, which two f32 operands get by default, is far slower, and no model needs it. */
export const MATRIX_UNIT = { precision: "high" } as const;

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

/** PyTorch's `Linear`s, by name and number of outputs. Several become one product with their outputs side by side. */
export function linear(
  weights: Weights,
  inputs: number,
  outputs: Record<string, number>,
  hasBias = true,
): Layer {
  const parts = Object.entries(outputs);
  const weight = weights.stack(parts.map(([name, count]) => [`${name}.weight`, [count, inputs]]));
  if (!hasBias) return (x) => x.matmul(weight.transpose(), MATRIX_UNIT);
  const bias = weights.stack(parts.map(([name, count]) => [`${name}.bias`, [count]]));
  return (x) => x.matmul(weight.transpose(), MATRIX_UNIT).add(bias);
}

export function layerNorm(weights: Weights, name: string, width: number, epsilon: number): Layer {
  const [weight, bias] = ["weight", "bias"].map((part) => weights.take(`${name}.${part}`, [width]));
  return (x) => x.layerNorm({ weight, bias, epsilon });
}

export function rowsOf(table: Tensor, indices: Tensor): Tensor {
  return table.gather(indices).cast("f32");
}

/** Cuts a joint projection into views of queries, keys and values, each `[heads, tokens, depth]`. */
export function splitHeads(projected: Tensor, heads: number, keyHeads = heads): Tensor[] {
  const all = projected.reshape([projected.shape[0], heads + 2 * keyHeads, -1]).transpose(0, 1);
  return [all.slice([0, heads]), all.slice([heads, -keyHeads]), all.slice([-keyHeads])];
}

export function mergeHeads(attended: Tensor): Tensor {
  return attended.transpose(0, 1).reshape([attended.shape[1], -1]);
}

/** Stops at the first layer that cannot be made, so a false count costs nothing. */
export function eachLayer<T>(count: number, make: (index: number) => T): T[] {
  const layers: T[] = [];
  while (layers.length < count) layers.push(make(layers.length));
  return layers;
}
