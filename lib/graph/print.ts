import { formatElement } from "./element.js";
import { type Graph, type Node, nodesOf } from "./node.js";
import { formatShape, formatType } from "./shape.js";
import type { View } from "./view.js";

/** One line for each node, such as `%2 = exp(%1) : f32[2,2]`. */
export function printGraph(graph: Graph): string {
  const names = new Map<Node, string>();
  const nameOf = (node: Node): string => names.get(node) as string;
  const lines = nodesOf(graph).map((node, number) => {
    names.set(node, `%${number}`);
    return `%${number} = ${printNode(node, node.inputs.map(nameOf))}`;
  });
  return [...lines, `return ${graph.outputs.map(nameOf).join(", ")}`].join("\n");
}

/** All that decides a node's value: two that print alike are the same. */
export function printNode(node: Node, inputNames: readonly string[]): string {
  const name = node.op === "reduce" || node.op === "normalize" ? node.kind : node.op;
  return `${name}(${[...inputNames, ...settingsOf(node)].join(", ")}) : ${formatType(node)}`;
}

function settingsOf(node: Node): string[] {
  switch (node.op) {
    case "input":
      return [String(node.index)];
    case "constant":
      return [formatElement(node.value)];
    case "view":
      return [printView(node.view)];
    case "gather":
      return [`axis ${node.axis}`];
    case "update":
      return [
        printView(node.view),
        ...(node.axis === undefined ? [] : [`axis ${node.axis}`]),
        ...(node.accumulates ? ["adding"] : []),
      ];
    case "sumRepeats":
      return [`length ${node.length}`];
    case "reduce":
      return [
        `axes ${formatShape(node.axes)}`,
        ...(node.correction ? [`correction ${node.correction}`] : []),
        ...(node.isExact ? ["exact"] : []),
      ];
    case "normalize":
      return [`axis ${node.axis}`, ...(node.epsilon ? [`epsilon ${node.epsilon}`] : [])];
    case "matmul":
      return [`precision ${node.precision}`];
    case "attention":
      return [`scale ${node.scale}`, `precision ${node.precision}`, ...node.extras];
    default:
      return [];
  }
}

function printView({ shape, strides, offset }: View): string {
  return `${formatShape(shape)} by ${formatShape(strides)} from ${offset}`;
}
