import type { Layer } from "./layer.js";
import type { Weights } from "./weights.js";

/** Checkpoints that came from TensorFlow call the weight gamma, and the bias beta. */
export function layerNorm(
  weights: Weights,
  name: string,
  width: number,
  epsilon: number,
  hasBias = true,
): Layer {
  const own = weights.at(name);
  const weight = own.take(own.has("gamma") ? "gamma" : "weight", [width]);
  const bias = hasBias ? own.take(own.has("beta") ? "beta" : "bias", [width]) : undefined;
  return (x) => x.layerNorm({ weight, bias, epsilon }).cast(weights.activationDtype);
}

export function rmsNorm(weights: Weights, name: string, width: number, epsilon: number): Layer {
  const weight = weights.take(`${name}.weight`, [width]);
  return (x) => x.rmsNorm({ weight, epsilon }).cast(weights.activationDtype);
}

/** Gemma's, whose stored weight is the difference from 1. */
export function offsetRmsNorm(weights: Weights, name: string, width: number, epsilon: number): Layer {
  const weight = weights.takeChanged(`${name}.weight`, [width], (stored) => stored.cast("f32").add(1));
  return (x) => x.rmsNorm({ weight, epsilon }).cast(weights.activationDtype);
}
