// Rewrites that remove work. They keep IEEE results: there is no `x * 0 -> 0` and no `x / x -> 1`.
import { castElement, roundToComputeType } from "../../ir/element.js";
import { makeNode, type Node } from "../../ir/node.js";
import { isElementwise } from "../../ir/ops/elementwise.js";
import { printNode } from "../../ir/print.js";
import { meaningOf } from "../../ir/reference/elementwise.js";
import { sameShape } from "../../ir/shape.js";
import { contiguousView, permuteView } from "../../ir/view.js";
import { definePass, type Pass, rewrite } from "./rewrite.js";

/** An elementwise op on constants becomes a constant. */
export const foldConstants: Pass = definePass("foldConstants", {
  view(node) {
    // A view is of what was stored, and so of the rounded value.
    const [base] = node.inputs;
    if (base.op !== "constant") return undefined;
    return makeNode({ op: "constant", value: castElement(base.value, base.dtype, base.dtype) }, node);
  },
  any(node) {
    if (!isElementwise(node.op) || !node.inputs.every((input) => input.op === "constant")) return undefined;
    const value = meaningOf(node)(...node.inputs.map((input) => input.value));
    return makeNode({ op: "constant", value: roundToComputeType(value, node.dtype) }, node);
  },
});

/** Nodes that do the same to the same inputs become one. */
export const mergeCommonSubexpressions: Pass = (graph) => {
  const byText = new Map<string, Node>();
  const names = new Map<Node, string>();
  return rewrite(graph, "mergeCommonSubexpressions", {
    any(node) {
      const text = printNode(
        node,
        node.inputs.map((input) => names.get(input) as string),
      );
      // Updates are kept apart so that each can write into its own base.
      const twin = node.op === "blank" || node.op === "update" ? undefined : byText.get(text);
      if (twin) return twin;
      byText.set(text, node);
      names.set(node, String(names.size));
      return undefined;
    },
  });
};

/**
 * Storing a permuted view of a result becomes storing the result itself, through the inverse permutation, which its
 * own kernel can do. The last axis must stay last, or rows would be written one element at a time.
 */
export const storeThroughPermutation: Pass = definePass("storeThroughPermutation", {
  update(node) {
    const [base, value] = node.inputs;
    if (value.op !== "view" || node.axis !== undefined || !sameShape(value.shape, node.view.shape))
      return undefined;
    const [source] = value.inputs;
    const { strides, shape, offset } = value.view;
    const inverse = [...shape.keys()].sort((a, b) => strides[b] - strides[a] || shape[b] - shape[a]);
    const restored = permuteView(value.view, inverse);
    const plain = contiguousView(source.shape);
    const isPermutation =
      offset === 0 && sameShape(restored.shape, plain.shape) && sameShape(restored.strides, plain.strides);
    if (!isPermutation || source.op === "input" || inverse.at(-1) !== shape.length - 1) return undefined;
    return makeNode({ op: "update", view: permuteView(node.view, inverse) }, node, [base, source]);
  },
});
