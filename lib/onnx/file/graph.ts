// A model's graph as the interpreter takes it: checked, in running order, and with its functions spelled out.

import type { DType } from "../../ir/dtype.js";
import { inputsFirst } from "../../ir/node.js";
import type { Op } from "../ops/definition.js";
import type { Static } from "../trace/static.js";

export interface Graph {
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
  /** Its initializers and constants. */
  readonly constants: ReadonlyMap<string, Static>;
  readonly nodes: readonly GraphNode[];
  /** For each value, the place of the last node that reads it. */
  readonly lastUses: ReadonlyMap<string, number>;
  /** The values that it reads from the graphs around it. */
  readonly captures: readonly string[];
}

export interface Port {
  readonly name: string;
  readonly dtype?: DType;
  /** An axis of no fixed length has a name, which may be empty. */
  readonly shape?: readonly (number | string)[];
}

export interface GraphNode {
  readonly name: string;
  /** Such as "Conv" or "com.microsoft.Attention". */
  readonly type: string;
  readonly op: Op;
  /** The version of its domain. */
  readonly opset: number;
  /** One that is left out is empty. */
  readonly inputs: readonly string[];
  readonly outputs: readonly string[];
  readonly attributes: Readonly<Record<string, unknown>>;
  /** Its inputs, and what its own graphs capture. */
  readonly reads: readonly string[];
  /** Whether its first input is of a 4-bit type, which is held in 8 bits. */
  readonly widens?: boolean;
}

/** Keeps the nodes that the outputs need. ONNX asks for them in running order, but not every tool leaves them so. */
export function sortGraph(parts: Omit<Graph, "lastUses" | "captures">): Graph {
  const { inputs, outputs, constants } = parts;
  const defined = new Set([...inputs.map(({ name }) => name), ...constants.keys()]);
  const producers = new Map<string, GraphNode>();
  for (const node of parts.nodes) {
    for (const name of node.outputs.filter(Boolean)) {
      if (defined.has(name) || producers.has(name)) throw new Error(`the value ${name} is defined twice`);
      producers.set(name, node);
    }
  }
  const producersOf = (names: readonly string[]): GraphNode[] =>
    names.flatMap((name) => producers.get(name) ?? []);
  const results = outputs.map(({ name }) => name);
  const nodes = inputsFirst(producersOf(results), ({ reads }) => producersOf(reads));

  const lastUses = new Map<string, number>();
  for (const [place, { reads, outputs: made }] of nodes.entries()) {
    for (const name of reads) {
      if (producers.has(name) && !defined.has(name))
        throw new Error(`its graph has a cycle through the value ${name}`);
      lastUses.set(name, place);
    }
    for (const name of made) defined.add(name);
  }
  for (const name of results) lastUses.set(name, nodes.length);
  return { ...parts, nodes, lastUses, captures: [...lastUses.keys()].filter((name) => !defined.has(name)) };
}
