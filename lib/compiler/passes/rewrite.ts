import { type Graph, type Node, type NodeOf, nodesOf } from "../../ir/node.js";

/**
 * Gives a node's replacement, or undefined to leave it. A node whose inputs were replaced comes as a copy: `original` is
 * the one in the given graph, and `current` tells what has become of an earlier one.
 */
type Rule<N> = (node: N, original: Node, current: (original: Node) => Node) => Node | undefined;

/** A rule for each op. `any` is for the other ops. */
export type Rules = { readonly [Op in Node["op"]]?: Rule<NodeOf<Op>> } & { readonly any?: Rule<Node> };

/** Gives a graph of the same meaning. The one it was given is left as it was. */
export type Pass = (graph: Graph) => Graph;

/**
 * Applies a table of rules, inputs first. Each node is tried once and a replacement is not tried again, so no set
 * of rules can loop. A node that something else still uses stays in the graph for that user.
 */
export function rewrite(graph: Graph, name: string, rules: Rules): Graph {
  const replacements = new Map<Node, Node>();
  const current = (node: Node): Node => replacements.get(node) ?? node;
  let count = 0;
  for (const original of nodesOf(graph)) {
    const stale = count > 0 && original.inputs.some((input) => replacements.has(input));
    const node = stale ? { ...original, inputs: original.inputs.map(current) } : original;
    const replacement = ((rules[node.op] as Rules["any"]) ?? rules.any)?.(node, original, current);
    if (replacement) count++;
    if (replacement || stale) replacements.set(original, replacement ?? node);
  }
  const rewrites = { ...graph.rewrites, [name]: (graph.rewrites[name] ?? 0) + count };
  return { outputs: count > 0 ? graph.outputs.map(current) : graph.outputs, rewrites };
}

export function definePass(name: string, rules: Rules): Pass {
  return (graph) => rewrite(graph, name, rules);
}
