import { makeNode, type Node } from "../../ir/node.js";
import { definitionOf, type Operation, operationOf } from "../../ir/ops/index.js";
import { printNode } from "../../ir/print.js";

/** The outputs of one op that has several. Those that the graph does not use are made up. */
export interface Siblings {
  readonly outputs: Node[];
  /** The one that comes first in the graph, so that a kernel in its place runs before the users of them all. */
  readonly eldest: Node;
}

/** The siblings of each node that has any. The nodes come inputs first. */
export function siblingsIn(nodes: readonly Node[]): Map<Node, Siblings> {
  const found = new Map<Node, Siblings>();
  const byText = new Map<string, Siblings>();
  let numbers: Map<Node, number> | undefined;
  for (const node of nodes) {
    const types = definitionOf(node).outputs?.(node);
    if (!types) continue;
    numbers ??= new Map(nodes.map((each, number) => [each, number]));
    const operation = operationOf(node);
    const outputs = types.map((type, output) =>
      makeNode({ ...operation, output } as unknown as Operation, type, node.inputs),
    );
    const inputNames = node.inputs.map((input) => String(numbers?.get(input)));
    const text = printNode(outputs[0], inputNames);
    const number = Reflect.get(node, "output");
    const known = byText.get(text);
    const siblings = known && !found.has(known.outputs[number]) ? known : { outputs, eldest: node };
    siblings.outputs[number] = node;
    byText.set(text, siblings);
    found.set(node, siblings);
  }
  return found;
}
