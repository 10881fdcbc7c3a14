// Short ways for a rule to make nodes.
import type { DType } from "../graph/dtype.js";
import { castElement } from "../graph/element.js";
import { makeNode, type Node } from "../graph/node.js";
import type { UniformOp } from "../graph/ops.js";
import { type Shape, sameShape, type TensorType } from "../graph/shape.js";
import { contiguousView, type View } from "../graph/view.js";

export function apply(op: UniformOp, first: Node, ...others: (Node | number)[]): Node {
  const scalar = { dtype: first.dtype, shape: [] };
  const rest = others.map((other) => (typeof other === "number" ? filled(other, scalar) : other));
  return makeNode({ op }, first, [first, ...rest]);
}

export function cast(node: Node, dtype: DType): Node {
  return node.dtype === dtype ? node : makeNode({ op: "cast" }, { dtype, shape: node.shape }, [node]);
}

export function filled(value: number, type: TensorType): Node {
  return makeNode({ op: "constant", value: castElement(value, "f64", type.dtype) }, type);
}

export function viewed(base: Node, view: View): Node {
  return makeNode({ op: "view", view }, { dtype: base.dtype, shape: view.shape }, [base]);
}

export function updated(base: Node, view: View, value: Node): Node {
  return makeNode({ op: "update", view }, base, [base, value]);
}

/** The node in the first corner of a larger shape. An infinite `filler` stands for an integer's extreme. */
export function padded(node: Node, shape: Shape, filler: number): Node {
  if (sameShape(node.shape, shape)) return node;
  const corner = { ...contiguousView(shape), shape: node.shape };
  return updated(filled(filler, { dtype: node.dtype, shape }), corner, node);
}
