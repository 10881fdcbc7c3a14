import { TenstileError } from "../support/errors.js";
import { type Graph, type Node, nodesOf } from "./node.js";
import type { Rules } from "./ops/definition.js";
import { definitionOf } from "./ops/index.js";
import { printNode } from "./print.js";
import { formatType, sizeOf } from "./shape.js";

/** Throws unless every node is well formed. A pass that keeps this true has kept shapes and dtypes right. */
export function checkGraph(graph: Graph): void {
  for (const node of nodesOf(graph)) {
    for (const [holds, rule] of rulesFor(node)) {
      if (holds) continue;
      const printed = printNode(node, node.inputs.map(formatType));
      throw new TenstileError("INVALID_ARGUMENT", `checkGraph: in ${printed}, ${rule}`);
    }
  }
}

function* rulesFor(node: Node): Rules {
  const { arity, anchor, rules } = definitionOf(node);
  yield [sizeOf(node.shape) > 0, "the node must have elements"];
  yield [node.inputs.length === arity(node), `there must be ${arity(node)} inputs`];
  if (anchor)
    yield [sizeOf(anchor.shape(node)) === sizeOf(node.shape), "the shape must follow from the inputs"];
  yield* rules(node);
}
