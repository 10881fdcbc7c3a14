// From a graph to a plan.
import { type Graph, nodesOf } from "../ir/node.js";
import type { TensorType } from "../ir/shape.js";
import type { Plan } from "./kernel.js";
import { decompose } from "./passes/decompose.js";
import { type Guard, guardReductions } from "./passes/exact.js";
import { passesFor, runPasses } from "./passes/pipeline.js";
import { settleRepeats } from "./passes/repeats.js";
import { schedule } from "./schedule/schedule.js";
import { computes, type Target } from "./target.js";
import { planUndos, type Undo } from "./undo.js";

export interface Compiled {
  readonly plan: Plan;
  readonly rewrites: Graph["rewrites"];
  readonly undos: readonly Undo[];
  readonly guards: readonly Guard[];
}

export interface Argument {
  readonly type: TensorType;
  /** A plan may overwrite a donated argument. A kept one must keep its value, and a read-only one its buffer too. */
  readonly use: "donated" | "kept" | "readOnly";
}

export function compile(given: Graph, args: readonly Argument[], target: Target): Compiled {
  // These come first, since they may add work for the CPU.
  const { graph: guarded, guards } = guardReductions(given, target);
  const graph = settleRepeats(target)(decompose(guarded, target));
  // A plan that is shared with the CPU runs in parts, and could fail between them with an input half overwritten.
  const isShared = nodesOf(graph).some((node) => !computes(target, node));
  const useOf = (index: number): Argument["use"] =>
    isShared || args[index].type.format ? "readOnly" : args[index].use;

  const { outputs, undos } = planUndos(graph.outputs, (index) => useOf(index) === "kept");
  const undone = new Set(undos.map(({ input }) => input));
  const rewritten = runPasses({ ...graph, outputs }, passesFor(target));
  const inputs = args.map(({ type }, index) => ({
    type,
    isDonated: useOf(index) === "donated" || undone.has(index),
  }));
  return { plan: schedule(rewritten.outputs, inputs, target), rewrites: rewritten.rewrites, undos, guards };
}
