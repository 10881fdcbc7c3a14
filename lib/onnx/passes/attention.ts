// `softmax(scale * q k' + mask) v`, as exporters spell it.

import { type Pass, rewrite } from "../../compiler/passes/rewrite.js";
import { apply, cast, filled, permuted, reshaped, stretched, where } from "../../ir/build.js";
import { inputsFirst, makeNode, type Node, type NodeOf } from "../../ir/node.js";
import { sameShape, sizeOf } from "../../ir/shape.js";
import { isContiguous } from "../../ir/view.js";
import { asScaled, constantIn, isF32 } from "./patterns.js";

/** A card's limit. */
const WIDEST_HEAD = 1024;
/** Adding a number below this to a score gives that number, just as putting it in the score's place does. */
const HIDING = -1e30;
/** No export has more steps between the product and the softmax. */
const MOST_MASKS = 3;

interface Scores {
  readonly q: Node;
  /** Transposed. */
  readonly k: Node;
  readonly scale: number;
  /** Each has the shape of the scores where it was added. */
  readonly masks: readonly { readonly mask: Node; readonly shape: Node["shape"] }[];
}

export const fuseAttention: Pass = (graph) => {
  // A softmax that something else reads, such as an output of the attention's weights, is computed anyway.
  const readElsewhere = new Set(
    inputsFirst(graph.outputs, (node) => {
      const softmax = softmaxOf(node);
      return softmax ? [...softmax.inputs, node.inputs[1]] : node.inputs;
    }),
  );
  return rewrite(graph, "fuseAttention", {
    matmul(node, original) {
      const softmax = softmaxOf(node);
      const scores = softmax && scoresIn(softmax.inputs[0], MOST_MASKS);
      return scores && !readElsewhere.has(softmaxOf(original) as Node)
        ? attentionOf(node, scores)
        : undefined;
    },
  });
};

/** The softmax of rows that a product's left factor is. */
function softmaxOf(node: Node): Node | undefined {
  const x = node.op === "matmul" && isWhole(node) ? unguarded(plain(node.inputs[0])) : undefined;
  return x?.op === "normalize" && x.kind === "softmax" && isF32(x) && x.axis === x.shape.length - 1
    ? x
    : undefined;
}

function attentionOf(product: NodeOf<"matmul">, { q, k, scale, masks }: Scores): Node | undefined {
  const v = product.inputs[1];
  if ([q, v].some(({ shape }) => shape[shape.length - 1] > WIDEST_HEAD)) return undefined;
  const batch = v.shape.slice(0, -2);
  const inBatch = (x: Node): Node => reshaped(x, [...batch, ...x.shape.slice(-2)]);
  const inputs = [inBatch(q), permuted(inBatch(k), [...batch.keys(), batch.length + 1, batch.length]), v];
  const terms = masks.map(({ mask, shape }) => inBatch(stretched(mask, shape)));
  if (terms.length > 0) inputs.push(terms.reduce((a, b) => apply("add", cast(a, "f32"), cast(b, "f32"))));
  const extras = terms.length > 0 ? (["mask"] as const) : [];
  return makeNode({ op: "attention", scale, precision: product.precision, extras }, product, inputs);
}

/** Looks through casts between floats, and through reshapes of the leading axes. */
function plain(node: Node): Node {
  let inner = node;
  for (; inner.inputs.length === 1 && isF32(inner.inputs[0]); inner = inner.inputs[0]) {
    const [{ shape }] = inner.inputs;
    const regroups =
      inner.op === "view" &&
      isContiguous(inner.view) &&
      sizeOf(shape) === sizeOf(inner.shape) &&
      sameShape(shape.slice(-2), inner.shape.slice(-2));
    if (!regroups && !(inner.op === "cast" && !inner.dtype.startsWith("f8"))) break;
  }
  return inner;
}

/** PyTorch puts zeros in place of the NaN of a query that sees no key, which attention does by itself. */
function unguarded(node: Node): Node {
  if (node.op !== "where") return node;
  const [test, zero, x] = node.inputs;
  const isGuard = test.op === "notEqual" && test.inputs.every((input) => plain(input) === plain(x));
  return isGuard && constantIn(zero) === 0 && sameShape(x.shape, node.shape) ? plain(x) : node;
}

function scoresIn(given: Node, masks: number): Scores | undefined {
  const node = plain(given);
  const [scaled, scale] = asScaled(node);
  const product = plain(scaled);
  if (product.op === "matmul" && sameShape(scaled.shape, node.shape) && isWhole(product)) {
    const [[q, ofQ], [k, ofK]] = product.inputs.map(unscaled);
    return Number.isFinite(scale * ofQ * ofK) ? { q, k, scale: scale * ofQ * ofK, masks: [] } : undefined;
  }
  if (masks === 0 || (node.op !== "add" && node.op !== "where")) return undefined;
  const terms = node.inputs.slice(-2);
  for (const side of [0, 1]) {
    const [own, other] = [terms[side], terms[1 - side]];
    const hides = node.op === "add" || (constantIn(other) ?? 0) < HIDING;
    const scores = hides && sameShape(own.shape, node.shape) && scoresIn(own, masks - 1);
    if (!scores) continue;
    const choices = [filled(0, { dtype: other.dtype, shape: [] }), other];
    const mask = node.op === "add" ? other : where(node.inputs[0], choices[side], choices[1 - side]);
    return { ...scores, masks: [...scores.masks, { mask, shape: node.shape }] };
  }
  return undefined;
}

/** A product with a vector drops an axis. */
const isWhole = ({ shape, inputs: [a] }: Node): boolean => shape.length === a.shape.length;

/** A factor that is scaled as it is read would take a kernel of its own. */
function unscaled(factor: Node): [Node, number] {
  const [x, scale] = asScaled(factor);
  return x.op === "view" && sameShape(x.shape, factor.shape) ? [x, scale] : [factor, 1];
}
