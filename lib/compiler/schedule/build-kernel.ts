// Turns one fused group into a kernel's anchor and body.
import { computeTypeOf } from "../../ir/dtype.js";
import type { Node } from "../../ir/node.js";
import { type AnchorNode, naturalShape, operationOf, traitsOf } from "../../ir/ops/index.js";
import { type Shape, sameShape, type TensorType } from "../../ir/shape.js";
import { broadcastView, contiguousView, gatherViews, reshapeView, type View } from "../../ir/view.js";
import { extended } from "../../support/objects.js";
import { type Access, type Anchor, changeAccess, type Kernel } from "../kernel.js";
import { buildExpression } from "./expression.js";
import type { Group } from "./fuse.js";

/** The whole buffer that holds a node. */
export type Locate = (node: Node) => Access;

/** `destination` is the whole buffer that the group writes into. */
export function buildKernel(group: Group, locate: Locate, destination: Access): Kernel {
  const { root, anchor, result } = group;
  const shape = anchor ? naturalShape(anchor) : group.shape;
  // An anchor's natural shape only splits axes or adds axes of 1, which any strides allow.
  const refine = (access: Access): Access =>
    sameShape(access.view.shape, shape)
      ? access
      : changeAccess(access, (view) => reshapeView(view, shape) as View);
  const members = group.body.members.toReversed();
  const body = buildExpression(result, members, (node) =>
    refine(operand(node, members, group.shape, locate)),
  );

  let output = destination;
  if (root.op === "update") {
    output = { ...destination, view: root.view };
    if (root.axis !== undefined)
      output = indexed(output, root.axis, address(root.inputs[2], locate), root.accumulates);
  }
  return { shape, anchor: anchor && buildAnchor(anchor, group, locate), body, output: refine(output) };
}

function buildAnchor(node: AnchorNode, group: Group, locate: Locate): Anchor {
  const { reads } = traitsOf(node);
  if (reads !== "prologue") {
    const operands = node.inputs.map((input) => (reads === "views" ? address(input, locate) : locate(input)));
    return extended(operationOf(node), { operands }) as Anchor;
  }
  const [input] = node.inputs;
  const members = group.prologue.members.toReversed();
  const prologue = buildExpression(input, members, (load) => operand(load, members, input.shape, locate));
  return extended(operationOf(node), { shape: input.shape, prologue }) as Anchor;
}

/** How an expression over `shape` loads a node. A gather among its members is a load with a lookup. */
function operand(node: Node, members: readonly Node[], shape: Shape, locate: Locate): Access {
  const access =
    node.op === "gather" && members.includes(node)
      ? indexed(address(node.inputs[0], locate), node.axis, address(node.inputs[1], locate))
      : address(node, locate);
  return changeAccess(access, (view) => broadcastView(view, shape));
}

function address(node: Node, locate: Locate): Access {
  return node.op === "view" ? { ...locate(node.inputs[0]), view: node.view } : locate(node);
}

function indexed(source: Access, axis: number, indices: Access, accumulates?: boolean): Access {
  const views = gatherViews(source.view, axis, indices.view);
  const { strides, shape } = source.view;
  const lookup = {
    indices: { ...indices, view: views.indices },
    stride: strides[axis],
    length: shape[axis],
    accumulates,
  };
  return extended(source, { view: views.source, lookup });
}

export function copyKernel(source: Access, output: Access): Kernel {
  const steps = [
    { op: "load", computeType: computeTypeOf(source.buffer.dtype), args: [], operand: 0 },
  ] as const;
  return { shape: output.view.shape, body: { steps, operands: [source], scalars: [] }, output };
}

export function wholeBuffer(slot: number, buffer: TensorType): Access {
  return { slot, buffer, view: contiguousView(buffer.shape) };
}
