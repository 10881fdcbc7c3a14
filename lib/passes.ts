// `tenstile/passes`: graphs, the passes that rewrite them, and the interpreter that says what they mean.

import * as bases from "./compiler/passes/bases.js";
import * as simplify from "./compiler/passes/simplify.js";
import * as check from "./ir/check.js";
import * as print from "./ir/print.js";
import { limitArguments } from "./support/arguments.js";
import * as inspect from "./tensor/inspect.js";

export type { Pass } from "./compiler/passes/rewrite.js";
export type { Graph } from "./ir/node.js";

export const { graphOf } = inspect;
export const reference = limitArguments("reference", inspect.reference, 1);
export const checkGraph = limitArguments("checkGraph", check.checkGraph, 1);
export const printGraph = limitArguments("printGraph", print.printGraph, 1);

export const exp2ToExp = limitArguments("exp2ToExp", bases.exp2ToExp, 1);
export const expToExp2 = limitArguments("expToExp2", bases.expToExp2, 1);
export const lnToLog2 = limitArguments("lnToLog2", bases.lnToLog2, 1);
export const log2ToLn = limitArguments("log2ToLn", bases.log2ToLn, 1);
export const foldConstants = limitArguments("foldConstants", simplify.foldConstants, 1);
export const mergeCommonSubexpressions = limitArguments(
  "mergeCommonSubexpressions",
  simplify.mergeCommonSubexpressions,
  1,
);
