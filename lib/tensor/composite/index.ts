// Ops that are written with other ops, and so run on every device. All that these files export becomes public.
export * from "./axes.js";
export * from "./einsum.js";
export * from "./elementwise.js";
export * from "./movement.js";
export * from "./reductions.js";
export * from "./scatter.js";
