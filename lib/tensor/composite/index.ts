// Ops that are written with other ops, and so run on every device. All that these files export becomes public.
export * from "./axes.js";
export * from "./convolution.js";
export * from "./cumsum.js";
export * from "./einsum.js";
export * from "./elementwise.js";
export * from "./movement.js";
export * from "./ordering.js";
export * from "./pooling.js";
export * from "./reductions.js";
export * from "./resize.js";
export * from "./scatter.js";
