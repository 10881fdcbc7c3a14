// The layers that model families are made of.
export { ACTIVATIONS } from "./activations.js";
export { type Attend, selfAttention } from "./attention.js";
export { embedding, embeddingAndHead } from "./embedding.js";
export { type Layer, productOf } from "./layer.js";
export { affine, fusedLinear, linear } from "./linear.js";
export { gatedMlp, mlp } from "./mlp.js";
export { layerNorm, rmsNorm } from "./norms.js";
export { POOLINGS, type Pooling, pooledHead } from "./pooling.js";
export { readRope, rope } from "./rope.js";
export { postNormLayer, preNormLayer, type TransformerLayer } from "./transformer.js";
export type { Weights } from "./weights.js";
