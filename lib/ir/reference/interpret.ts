import { type Graph, type Node, nodesOf } from "../node.js";
import type { Values } from "../ops/definition.js";
import { definitionOf } from "../ops/index.js";

/**
 * What a graph means: its outputs in row-major order, computed in f64 and with exact integers. Only a cast rounds,
 * so a device's error can be measured against it.
 */
export function interpret(graph: Graph, inputs: readonly Values[]): Values[] {
  const nodes = nodesOf(graph);
  const lastUser = new Map(nodes.flatMap((node) => node.inputs.map((input) => [input, node])));
  for (const output of graph.outputs) lastUser.delete(output);

  const results = new Map<Node, Values>();
  const resultOf = (node: Node): Values => results.get(node) as Values;
  for (const node of nodes) {
    const operands = node.op === "input" ? inputs : node.inputs.map(resultOf);
    results.set(node, definitionOf(node).reference(node, operands));
    for (const input of node.inputs) if (lastUser.get(input) === node) results.delete(input);
  }
  return graph.outputs.map(resultOf);
}
