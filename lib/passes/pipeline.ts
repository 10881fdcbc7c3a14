import type { Graph } from "../graph/node.js";
import type { ElementwiseOp } from "../graph/ops.js";
import type { Target } from "../graph/target.js";
import { exp2ToExp, expToExp2, lnToLog2, log2ToLn } from "./bases.js";
import { quantizeByOps, tilesToCopies, unrollPowers } from "./lower.js";
import type { Pass } from "./rewrite.js";
import { foldConstants, mergeCommonSubexpressions, storeThroughPermutation } from "./simplify.js";
import { spreadReductions } from "./spread.js";

/** The passes for a target, in order. Of each pair between the bases it gets one at most. */
export function passesFor(target: Target): Pass[] {
  const lowering = [
    unrollPowers,
    ...(target.tileKernels ? [] : [tilesToCopies]),
    ...(target.storesBfp8 ? [] : [quantizeByOps]),
  ];
  if (target.plain) return lowering;
  const towards = (op: ElementwiseOp, natural: Pass, base2: Pass): Pass[] => {
    if (target.cost(op, "f32") !== undefined) return [natural];
    return target.allowBase2 ? [base2] : [];
  };
  return [
    ...towards("exp", exp2ToExp, expToExp2),
    ...towards("log", log2ToLn, lnToLog2),
    foldConstants,
    ...lowering,
    ...(target.foldsLinesWhole ? [spreadReductions(target)] : []),
    storeThroughPermutation,
    mergeCommonSubexpressions,
  ];
}

export function runPasses(graph: Graph, passes: readonly Pass[]): Graph {
  return passes.reduce((current, pass) => pass(current), graph);
}
