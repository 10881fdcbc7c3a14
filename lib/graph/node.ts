import type { Element } from "./dtype.js";
import type { ElementwiseOp, NormalizeOp, Precision, ReduceOp } from "./ops.js";
import type { Shape, TensorType } from "./shape.js";
import type { View } from "./view.js";

export type AttentionExtra = "mask" | "keyStart" | "keyEnd";

/** What a node does with its inputs. */
export type Operation =
  /** The graph's argument number `index`. `uniform` is the value of all its elements, where that is known. */
  | { readonly op: "input"; readonly index: number; readonly uniform?: number }
  /** Every element is `value`, which has the precision of the dtype's lane. */
  | { readonly op: "constant"; readonly value: Element }
  /** Memory that updates are about to fill. */
  | { readonly op: "blank" }
  /** The inputs broadcast to the node's shape. */
  | { readonly op: ElementwiseOp }
  | { readonly op: "view"; readonly view: View }
  /** `(source, indices)`: the indices' axes take the place of `axis`. */
  | { readonly op: "gather"; readonly axis: number }
  /** `(base, value, indices?)`: the base, with `value` in `view`, or in what gathering from `view` would read. */
  | {
      readonly op: "update";
      readonly view: View;
      readonly axis?: number;
      /** Equal indices may have different values, of which the last stays. */
      readonly mayClash?: boolean;
      /** It adds to what is at the indices. Only the CPU does, in i64, f64 or c128. */
      readonly accumulates?: boolean;
    }
  /** `(values, indices)`, `[outer, n, inner]` and `[n]`: each value becomes the sum of those with an equal index. */
  | { readonly op: "sumRepeats"; readonly length: number }
  | {
      readonly op: "reduce";
      readonly kind: ReduceOp;
      readonly axes: readonly number[];
      readonly correction: number;
      /** A sum, mean or product of any integers or bools that does not wrap: it is right, or OUT_OF_RANGE. */
      readonly isExact?: boolean;
    }
  | { readonly op: "normalize"; readonly kind: NormalizeOp; readonly axis: number; readonly epsilon: number }
  | { readonly op: "matmul"; readonly precision: Precision }
  /** `(q, k, v, ...extras)`, all with the same batch axes. */
  | {
      readonly op: "attention";
      readonly scale: number;
      readonly precision: Precision;
      readonly extras: readonly AttentionExtra[];
    }
  | { readonly op: "tilize" | "untilize" }
  /** Rounds matrices of floats to bfp8_b, and keeps their dtype. */
  | { readonly op: "quantize" };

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
  return { ...operation, dtype, shape, inputs };
}

const HEAD_OPS = ["reduce", "normalize", "matmul", "attention", "tilize", "untilize", "quantize"] as const;

/** A node whose elements each depend on many others, so that a kernel can hold only one, at its head. */
export type HeadNode = NodeOf<(typeof HEAD_OPS)[number]>;

export function isHead(node: Node): node is HeadNode {
  return (HEAD_OPS as readonly string[]).includes(node.op);
}

/** The shape that a head computes. The node's own may merge neighbouring axes of it, or drop axes of 1. */
export function naturalShape(node: HeadNode): Shape {
  const first = node.inputs[0].shape;
  switch (node.op) {
    case "reduce":
      return first.map((length, axis) => (node.axes.includes(axis) ? 1 : length));
    case "matmul":
      return first.with(-1, node.inputs[1].shape[first.length - 1]);
    case "attention":
      return first.with(-1, node.inputs[2].shape[first.length - 1]);
    default:
      return node.shape;
  }
}

export function gatheredShape(source: Shape, axis: number, indices: Shape): Shape {
  return source.toSpliced(axis, 1, ...indices);
}

/** The shape of what an update writes. */
export function writtenShape({ view, axis, inputs }: NodeOf<"update">): Shape {
  return axis === undefined ? view.shape : gatheredShape(view.shape, axis, inputs[2].shape);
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
