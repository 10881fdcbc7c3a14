// `tenstile/passes`: graphs, the passes that rewrite them, and the interpreter that says what they mean.
export { checkGraph } from "./graph/check.js";
export type { Graph } from "./graph/node.js";
export { printGraph } from "./graph/print.js";
export { exp2ToExp, expToExp2, lnToLog2, log2ToLn } from "./passes/bases.js";
export type { Pass } from "./passes/rewrite.js";
export { foldConstants, mergeCommonSubexpressions } from "./passes/simplify.js";
export { graphOf, reference } from "./tensor/inspect.js";
