// The layers that model families are made of.
export { ACTIVATIONS } from "./activations.js";
export { type Attend, type Scoring, selfAttention } from "./attention.js";
export { embedding, embeddingAndHead } from "./embedding.js";
export { type Layer, productOf } from "./layer.js";
export { affine, fusedLinear, linear } from "./linear.js";
export { gatedMlp, joinedGatedMlp, mlp } from "./mlp.js";
export { layerNorm, offsetRmsNorm, rmsNorm } from "./norms.js";
export { POOLINGS, type Pooling, pooledHead } from "./pooling.js";
export { relativeBias } from "./relative-bias.js";
export { rope } from "./rope.js";
export { type RopeOptions, readRope, ropeSectionOf } from "./rope-scalings.js";
export { postNormLayer, preNormLayer, sandwichNormLayer, type TransformerLayer } from "./transformer.js";
export type { Weights } from "./weights.js";
export { readWindows } from "./windows.js";
