// What the op table says of each op. All else in the compiler asks the table, and names no op that it need not.
import type { Element } from "../dtype.js";
import type { Node } from "../node.js";
import type { Shape, TensorType } from "../shape.js";

/** A tensor's elements in row-major order. */
export type Values = readonly Element[];

/** Lazy, so that each rule may rely on those before it. */
export type Rules = Iterable<readonly [holds: boolean, rule: string]>;

/** A node that does this operation. */
export type Applied<Operation> = Operation & TensorType & { readonly inputs: readonly Node[] };

export interface OpDefinition<Operation> {
  arity(operation: Operation): number;
  /** What must hold of a node's dtypes and shapes. */
  rules(node: Applied<Operation>): Rules;
  /** Its attributes as text. Nodes that print alike are merged, so leave out none that decides the value. */
  attributes(operation: Operation): string[];
  /** What it means, in f64 and exact integers. It is written for plainness, not for speed. */
  reference(node: Applied<Operation>, inputs: readonly Values[]): Values;
  /** Set if each element depends on many others. A kernel holds one such op, as its anchor. */
  readonly anchor?: AnchorTraits<Operation>;
  /** The same value from other ops, for a target with no kernel for this one. */
  decompose?(node: Applied<Operation>): Node;
  /** Whether it may find an index or a sum out of range, which only running it can show. */
  mayFail?(node: Applied<Operation>): boolean;
  /** Set if it has several outputs. Each is a node of its own, whose `output` says which, and one kernel makes them all. */
  outputs?(node: Applied<Operation>): TensorType[];
}

/** What may fuse with an anchor. */
export interface AnchorTraits<Operation> {
  /** How it reads its inputs: the only one through a fused elementwise prologue, each as a strided view, or each whole. */
  readonly reads: "prologue" | "views" | "buffers";
  /** How it writes its result: through a fused elementwise epilogue, as it is into a strided view, or to a whole buffer. */
  readonly writes: "epilogue" | "view" | "buffer";
  /** The shape that it computes. The node's own may merge neighbouring axes of it, or drop axes of 1. */
  shape(node: Applied<Operation>): Shape;
}
