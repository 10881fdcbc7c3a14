// Short ways for a rule to make nodes.
import type { DType } from "./dtype.js";
import { castElement } from "./element.js";
import { makeNode, type Node } from "./node.js";
import { type ElementwiseOp, resultDType, type UniformOp } from "./ops/elementwise.js";
import { broadcastShapes, type Shape, sameShape, type TensorType } from "./shape.js";
import { broadcastView, contiguousView, permuteView, reshapeView, sliceView, type View } from "./view.js";

export function apply(op: UniformOp, first: Node, ...others: (Node | number)[]): Node {
  const scalar = { dtype: first.dtype, shape: [] };
  const rest = others.map((other) => (typeof other === "number" ? filled(other, scalar) : other));
  return broadcasting(op, resultDType(op, first.dtype), [first, ...rest]);
}

export function where(condition: Node, a: Node, b: Node): Node {
  return broadcasting("where", a.dtype, [condition, a, b]);
}

function broadcasting(op: ElementwiseOp, dtype: DType, inputs: readonly Node[]): Node {
  const shapes = inputs.map(({ shape }) => shape);
  return makeNode({ op }, { dtype, shape: broadcastShapes(op, shapes) }, inputs);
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

/** A view of a view is one view of its base, where strides can say that. */
function restrided(node: Node, shape: Shape, change: (view: View, shape: Shape) => View | undefined): Node {
  if (sameShape(node.shape, shape)) return node;
  const direct = node.op === "view" && change(node.view, shape);
  return direct
    ? viewed(node.inputs[0], direct)
    : viewed(node, change(contiguousView(node.shape), shape) as View);
}

export const reshaped = (node: Node, shape: Shape): Node => restrided(node, shape, reshapeView);
export const stretched = (node: Node, shape: Shape): Node => restrided(node, shape, broadcastView);

function windowed(node: Node, change: (view: View) => View): Node {
  const [base, view] = node.op === "view" ? [node.inputs[0], node.view] : [node, contiguousView(node.shape)];
  return viewed(base, change(view));
}

export const permuted = (node: Node, axes: readonly number[]): Node =>
  windowed(node, (view) => permuteView(view, axes));
export const sliced = (node: Node, axis: number, start: number, length: number): Node =>
  windowed(node, (view) => sliceView(view, axis, start, length));

export function updated(base: Node, view: View, value: Node): Node {
  return makeNode({ op: "update", view }, base, [base, value]);
}

/** The node in the first corner of a larger shape. An infinite `filler` stands for an integer's extreme. */
export function padded(node: Node, shape: Shape, filler: number): Node {
  if (sameShape(node.shape, shape)) return node;
  const corner = { ...contiguousView(shape), shape: node.shape };
  return updated(filled(filler, { dtype: node.dtype, shape }), corner, node);
}
