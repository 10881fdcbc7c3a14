import { type Graph, type Node, nodesOf } from "./node.js";
import { definitionOf, type Operation } from "./ops/index.js";
import { formatType } from "./shape.js";

/** One line for each node, such as `%2 = exp(%1) : f32[2,2]`. */
export function printGraph(graph: Graph): string {
  const names = new Map<Node, string>();
  const labelOf = (node: Node): string => names.get(node) as string;
  const lines = nodesOf(graph).map((node, number) => {
    names.set(node, `%${number}`);
    return `%${number} = ${printNode(node, node.inputs.map(labelOf))}`;
  });
  return [...lines, `return ${graph.outputs.map(labelOf).join(", ")}`].join("\n");
}

/** All that decides a node's value: two that print alike are the same. */
export function printNode(node: Node, inputNames: readonly string[]): string {
  return `${nameOf(node)}(${[...inputNames, ...definitionOf(node).attributes(node)].join(", ")}) : ${formatType(node)}`;
}

/** An op of several kinds, such as a reduction, goes by the name of its kind. */
export function nameOf(operation: Operation): string {
  return "kind" in operation ? operation.kind : operation.op;
}
