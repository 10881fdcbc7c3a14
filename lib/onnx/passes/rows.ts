// A classifier reads one token of its last layer. Work that treats each row apart is then done for that row alone.
import { type Pass, rewrite } from "../../compiler/passes/rewrite.js";
import { reshaped, sliced } from "../../ir/build.js";
import { type Graph, type Node, type NodeOf, nodesOf } from "../../ir/node.js";
import { isElementwise } from "../../ir/ops/elementwise.js";
import { sizeOf } from "../../ir/shape.js";
import { contiguousView, reshapeView, sameWalk, sliceView } from "../../ir/view.js";

export const dropUnreadRows: Pass = (graph) => {
  const rows = onlyRowsRead(graph);
  /** What has become of a node, or of one of its rows if the others are computed too. */
  const rowOf = (original: Node, current: Node, row: number): Node =>
    rows.has(original) ? current : sliced(current, current.shape.length - 2, row, 1);
  return rewrite(graph, "dropUnreadRows", {
    view: ({ inputs: [base], shape }, original) =>
      rows.has(original.inputs[0]) ? reshaped(base, shape) : undefined,
    any(node, original) {
      const row = rows.get(original);
      if (row === undefined) return undefined;
      const inputs = original.inputs.map((input, i) =>
        goesByRows(original, i) ? rowOf(input, node.inputs[i], row) : node.inputs[i],
      );
      return { ...node, shape: node.shape.with(-2, 1), inputs };
    },
  });
};

/** The nodes that can be computed for one row of each matrix, and of which no other is read. */
function onlyRowsRead(graph: Graph): Map<Node, number> {
  const rows = new Map<Node, number>();
  const wanted = new Map<Node, number | undefined>(graph.outputs.map((output) => [output, undefined]));
  for (const node of nodesOf(graph).toReversed()) {
    const row = keepsRowsApart(node) ? wanted.get(node) : undefined;
    if (row !== undefined) rows.set(node, row);
    for (const [i, input] of node.inputs.entries()) {
      const passedOn = goesByRows(node, i) ? row : undefined;
      const read = node.op === "view" ? rowSeenBy(node) : passedOn;
      wanted.set(input, !wanted.has(input) || wanted.get(input) === read ? read : undefined);
    }
  }
  return rows;
}

function keepsRowsApart(node: Node): boolean {
  const { op, shape, inputs } = node;
  if (node.op === "normalize") return node.axis === shape.length - 1;
  // A product with a vector has dropped an axis.
  return op === "matmul" ? shape.length === inputs[0].shape.length : isElementwise(op);
}

/** Whether each of a node's rows needs the same row of this input, and no other. */
function goesByRows({ op, shape, inputs }: Node, input: number): boolean {
  return op === "matmul" ? input === 0 : inputs[input].shape.at(-2) === shape.at(-2);
}

/** Set if a view is one whole row of each of its base's matrices. */
function rowSeenBy({ view, inputs: [{ shape }] }: NodeOf<"view">): number | undefined {
  const [height = 1, width = 1] = [shape.at(-2), shape.at(-1)];
  const row = view.offset / width;
  if (
    height === 1 ||
    !Number.isInteger(row) ||
    row >= height ||
    sizeOf(view.shape) * height !== sizeOf(shape)
  )
    return undefined;
  const whole = reshapeView(sliceView(contiguousView(shape), shape.length - 2, row, 1), view.shape);
  return whole && sameWalk(whole, view) ? row : undefined;
}
