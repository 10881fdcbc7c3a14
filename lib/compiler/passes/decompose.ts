import type { Graph } from "../../ir/node.js";
import { definitionOf, isAnchor } from "../../ir/ops/index.js";
import type { Target } from "../target.js";
import { rewrite } from "./rewrite.js";

/** Spells in other ops each op that the target has no kernel for, and then those of them that it lacks too. */
export function decompose(graph: Graph, target: Target): Graph {
  const spelled = rewrite(graph, "decompose", {
    any: (node) =>
      isAnchor(node) && target.hasKernel(node) ? undefined : definitionOf(node).decompose?.(node),
  });
  return spelled.outputs === graph.outputs ? spelled : decompose(spelled, target);
}
