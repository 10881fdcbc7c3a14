import { concat, type Tensor } from "../index.js";
import type { Precision } from "../ir/ops/matmul.js";
import { type Layer, productOf } from "./layer.js";
import type { Weights } from "./weights.js";

export interface LinearOptions {
  /** True by default. */
  readonly bias?: boolean;
}

/** The weight is `[outputs, inputs]`, in pieces of some rows each. The result is f32. */
export function affine(weight: readonly Tensor[], bias?: Tensor, precision?: Precision): Layer {
  return (x) => {
    const products = weight.map((rows) => x.matmul(rows.transpose(), productOf(x, precision)).cast("f32"));
    const product = products.length > 1 ? concat(products, 1) : products[0];
    return bias ? product.add(bias) : product;
  };
}

/** PyTorch's `Linear`. */
export function linear(
  weights: Weights,
  name: string,
  inputs: number,
  outputs: number,
  options?: LinearOptions,
): Layer {
  return fusedLinear(weights, inputs, { [name]: outputs }, options);
}

/** Several `Linear`s of one input, by name and number of outputs, as one product with their outputs side by side. */
export function fusedLinear(
  weights: Weights,
  inputs: number,
  outputs: Readonly<Record<string, number>>,
  { bias = true }: LinearOptions = {},
): Layer {
  const stack = (parameter: string, ...rest: number[]): Tensor[] =>
    weights.stack(Object.entries(outputs).map(([name, count]) => [`${name}.${parameter}`, [count, ...rest]]));
  return affine(stack("weight", inputs), bias ? stack("bias")[0] : undefined, weights.precision);
}
