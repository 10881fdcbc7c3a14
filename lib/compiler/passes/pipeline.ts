import type { Graph } from "../../ir/node.js";
import type { ElementwiseOp } from "../../ir/ops/elementwise.js";
import type { Target } from "../target.js";
import { exp2ToExp, expToExp2, lnToLog2, log2ToLn } from "./bases.js";
import { unrollPowers } from "./powers.js";
import type { Pass } from "./rewrite.js";
import { foldConstants, mergeCommonSubexpressions, storeThroughPermutation } from "./simplify.js";
import { fuseThroughViews } from "./views.js";

/** The passes for a target, in order. Of each pair between the bases it gets one at most. */
export function passesFor(target: Target): Pass[] {
  if (target.plain) return [unrollPowers];
  const towards = (op: ElementwiseOp, natural: Pass, base2: Pass): Pass[] => {
    if (target.cost(op, "f32") !== undefined) return [natural];
    return target.allowBase2 ? [base2] : [];
  };
  return [
    ...towards("exp", exp2ToExp, expToExp2),
    ...towards("log", log2ToLn, lnToLog2),
    foldConstants,
    unrollPowers,
    fuseThroughViews,
    ...(target.passes ?? []),
    storeThroughPermutation,
    mergeCommonSubexpressions,
  ];
}

export function runPasses(graph: Graph, passes: readonly Pass[]): Graph {
  return passes.reduce((current, pass) => pass(current), graph);
}
