// Turns one fused group into a kernel's head and body.
import { laneOf } from "../graph/dtype.js";
import { type HeadNode, type Node, naturalShape } from "../graph/node.js";
import { type Shape, sameShape, type TensorType } from "../graph/shape.js";
import { broadcastView, contiguousView, gatherViews, reshapeView, type View } from "../graph/view.js";
import { buildExpression } from "./expression.js";
import type { Group } from "./fuse.js";
import type { Access, Expression, Head, Kernel } from "./kernel.js";

/** The whole buffer that holds a node. */
export type Locate = (node: Node) => Access;

/** `destination` is the whole buffer that the group writes into. */
export function buildKernel(group: Group, locate: Locate, destination: Access): Kernel {
  const { root, head, result } = group;
  const shape = head ? naturalShape(head) : group.shape;
  const refine = (access: Access): Access => mapViews(access, (view) => splitAxes(view, shape));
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
  return { shape, head: head && buildHead(head, group, locate), body, output: refine(output) };
}

function buildHead(node: HeadNode, group: Group, locate: Locate): Head {
  const [first] = node.inputs;
  const addresses = (): Access[] => node.inputs.map((input) => address(input, locate));
  function feed(): Expression {
    const members = group.feed.members.toReversed();
    return buildExpression(first, members, (input) => operand(input, members, first.shape, locate));
  }

  switch (node.op) {
    case "reduce":
      return {
        kind: "reduce",
        op: node.kind,
        shape: first.shape,
        axes: node.axes,
        correction: node.correction,
        input: feed(),
      };
    case "normalize":
      return { kind: "normalize", op: node.kind, axis: node.axis, epsilon: node.epsilon, input: feed() };
    case "matmul": {
      const [a, b] = addresses();
      return { kind: "matmul", a, b, precision: node.precision };
    }
    case "attention": {
      const [q, k, v, ...extras] = addresses();
      const named = Object.fromEntries(node.extras.map((name, i) => [name, extras[i]]));
      return { kind: "attention", q, k, v, scale: node.scale, precision: node.precision, ...named };
    }
    case "quantize":
      return { kind: "quantize", source: address(first, locate) };
    default:
      return { kind: node.op, source: locate(first) };
  }
}

/** How an expression over `shape` loads a node. A gather among its members is a load with a lookup. */
function operand(node: Node, members: readonly Node[], shape: Shape, locate: Locate): Access {
  const access =
    node.op === "gather" && members.includes(node)
      ? indexed(address(node.inputs[0], locate), node.axis, address(node.inputs[1], locate))
      : address(node, locate);
  return mapViews(access, (view) => broadcastView(view, shape));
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
  return { ...source, view: views.source, lookup };
}

function mapViews(access: Access, change: (view: View) => View): Access {
  const { lookup } = access;
  const changed = { ...access, view: change(access.view) };
  return lookup ? { ...changed, lookup: { ...lookup, indices: mapViews(lookup.indices, change) } } : changed;
}

/** A head's natural shape only splits axes or adds axes of 1, which any strides allow. */
function splitAxes(view: View, shape: Shape): View {
  return sameShape(view.shape, shape) ? view : (reshapeView(view, shape) as View);
}

export function copyKernel(source: Access, output: Access): Kernel {
  const steps = [{ op: "load", lane: laneOf(source.buffer.dtype), args: [], operand: 0 }] as const;
  return { shape: output.view.shape, body: { steps, operands: [source], scalars: [] }, output };
}

export function wholeBuffer(slot: number, buffer: TensorType): Access {
  return { slot, buffer, view: contiguousView(buffer.shape) };
}
