// A view is of what was stored, so it would end a kernel. A view of elementwise work is the same work on views of that
// work's operands, which lets the work fuse with the view's users.
import { viewed } from "../../ir/build.js";
import { isNarrowFloat } from "../../ir/narrow-float.js";
import { type Graph, makeNode, type Node, type NodeOf, nodesOf } from "../../ir/node.js";
import { isElementwise } from "../../ir/ops/elementwise.js";
import { isAnchor, traitsOf } from "../../ir/ops/index.js";
import { sameShape, sizeOf } from "../../ir/shape.js";
import { broadcastView, composeViews, contiguousView, isBroadcast, type View } from "../../ir/view.js";
import { type Pass, rewrite } from "./rewrite.js";

type ViewNode = NodeOf<"view">;

export const fuseThroughViews: Pass = (graph) => {
  const regions = regionsOf(graph);
  return rewrite(graph, "fuseThroughViews", {
    view(node, original, current) {
      const members = regions.get(original);
      return members && recomputed(node, new Set(members.map(current)));
    },
  });
};

/** For each view whose users can compute it, the elementwise nodes that are seen through it alone, inputs first. */
function regionsOf(graph: Graph): Map<Node, Node[]> {
  const regions = new Map<Node, Node[]>();
  const nodes = nodesOf(graph);
  if (!nodes.some(({ op, inputs }) => op === "view" && isElementwise(inputs[0].op))) return regions;

  // The one view through which a node is seen, or null if there is more to it.
  const seenThrough = new Map<Node, Node | null>(graph.outputs.map((output) => [output, null]));
  const addressed = new Set<Node>();
  for (const node of nodes.toReversed()) {
    let view = isElementwise(node.op) ? seenThrough.get(node) : null;
    if (view) regions.get(view)?.push(node);
    if (node.op === "view" && !addressed.has(node) && !isBroadcast(node.view)) {
      regions.set(node, []);
      view = node;
    }
    for (const input of node.inputs) {
      const isAlike = node.op === "view" || sameShape(input.shape, node.shape);
      const isOnlyWay = isAlike && (!seenThrough.has(input) || seenThrough.get(input) === view);
      seenThrough.set(input, (isOnlyWay && view) || null);
      if (!computesInPlace(node, input)) addressed.add(input);
    }
  }
  for (const [view, members] of regions) if (members.reverse().length === 0) regions.delete(view);
  return regions;
}

/** Whether a kernel can compute this input of a node, and need not read it from memory. */
function computesInPlace(user: Node, input: Node): boolean {
  if (isAnchor(user)) return traitsOf(user).reads === "prologue";
  if (user.op === "update") return input !== user.inputs[0] && input !== user.inputs[2];
  return isElementwise(user.op) && sameShape(user.shape, input.shape);
}

function recomputed(node: ViewNode, members: ReadonlySet<Node>): Node | undefined {
  const [base] = node.inputs;
  const leaves = new Set([...members].flatMap(({ inputs }) => inputs).filter((input) => !members.has(input)));
  if (!isWorthIt(node, [...leaves])) return undefined;

  const seen = new Map<Node, Node>();
  for (const leaf of leaves) {
    const load = leaf.op === "constant" ? { ...leaf, shape: [] } : loadOf(leaf, node);
    if (!load) return undefined;
    seen.set(leaf, load);
  }
  for (const member of members) {
    const inputs = member.inputs.map((input) => seen.get(input) as Node);
    seen.set(member, { ...member, shape: node.shape, inputs });
  }
  const result = seen.get(base) as Node;
  // Storing would have rounded it.
  return isNarrowFloat(node.dtype) ? makeNode({ op: "cast" }, node, [result]) : result;
}

function isWorthIt({ view, inputs: [base] }: ViewNode, leaves: readonly Node[]): boolean {
  // The work is better off as the epilogue of such a leaf, and a view of a narrow one would round it early.
  const fusesElsewhere = (leaf: Node): boolean =>
    ((isAnchor(leaf) || leaf.op === "gather") && sameShape(leaf.shape, base.shape)) ||
    (isElementwise(leaf.op) && isNarrowFloat(leaf.dtype));
  const large = leaves.filter(({ op, shape }) => op !== "constant" && sizeOf(shape) > 1);
  // Reading across rows is slow, so it should not be done for more operands than before.
  return !leaves.some(fusesElsewhere) && (view.strides.at(-1) === 1 || large.length <= 1);
}

/** A leaf of the work, as the view sees it. */
function loadOf(leaf: Node, { view, inputs: [base] }: ViewNode): Node | undefined {
  const [stored, walk]: [Node, View] =
    leaf.op === "view" ? [leaf.inputs[0], leaf.view] : [leaf, contiguousView(leaf.shape)];
  const composed = composeViews(view, broadcastView(walk, base.shape));
  return composed && viewed(stored, composed);
}
