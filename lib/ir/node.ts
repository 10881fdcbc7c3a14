import { extended } from "../support/objects.js";
import type { Operation } from "./ops/index.js";
import type { TensorType } from "./shape.js";

/** One immutable value of a graph. None is empty: the tensor API settles those without computing. */
export type Node = Operation & TensorType & { readonly inputs: readonly Node[] };

export type NodeOf<Op extends Node["op"]> = Node & { readonly op: Op };

/** The nodes that the outputs depend on, so there is never dead code in one. */
export interface Graph {
  readonly outputs: readonly Node[];
  /** How often each pass has rewritten it so far. */
  readonly rewrites: Readonly<Record<string, number>>;
}

export function makeNode(
  operation: Operation,
  { dtype, shape }: TensorType,
  inputs: readonly Node[] = [],
): Node {
  return extended(operation, { dtype, shape, inputs });
}

/** Everything reachable from the roots, each item after its inputs. It does not recurse: graphs can be very deep. */
export function inputsFirst<T>(roots: readonly T[], inputsOf: (item: T) => readonly T[]): T[] {
  const order: T[] = [];
  const seen = new Set<T>();
  const path: { item?: T; inputs: readonly T[]; next: number }[] = [{ inputs: roots, next: 0 }];
  while (path.length > 0) {
    const top = path[path.length - 1];
    if (top.next === top.inputs.length) {
      path.pop();
      if (top.item !== undefined) order.push(top.item);
      continue;
    }
    const item = top.inputs[top.next++];
    if (seen.has(item)) continue;
    seen.add(item);
    path.push({ item, inputs: inputsOf(item), next: 0 });
  }
  return order;
}

/** Most passes change nothing in most graphs, and so need not walk them again. */
const orders = new WeakMap<Graph["outputs"], readonly Node[]>();

export function nodesOf({ outputs }: Pick<Graph, "outputs">): readonly Node[] {
  const order = orders.get(outputs) ?? inputsFirst(outputs, (node) => node.inputs);
  orders.set(outputs, order);
  return order;
}
