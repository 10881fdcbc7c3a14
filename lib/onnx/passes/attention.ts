// `softmax(scale * q k' + mask) v`, as exporters spell it.

import { definePass, type Pass } from "../../compiler/passes/rewrite.js";
import { apply, cast, filled, permuted, reshaped, stretched, where } from "../../ir/build.js";
import { makeNode, type Node } from "../../ir/node.js";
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

export const fuseAttention: Pass = definePass("fuseAttention", {
  matmul(node) {
    const [probabilities, v] = node.inputs;
    const softmax = unguarded(plain(probabilities));
    if (softmax.op !== "normalize" || softmax.kind !== "softmax" || !isF32(softmax)) return undefined;
    const isOfRows = softmax.axis === softmax.shape.length - 1 && node.shape.length === v.shape.length;
    const scores = isOfRows && scoresIn(softmax.inputs[0], MOST_MASKS);
    if (!scores || Math.max(scores.q.shape.at(-1) as number, v.shape.at(-1) as number) > WIDEST_HEAD)
      return undefined;

    const batch = v.shape.slice(0, -2);
    const inBatch = (x: Node): Node => reshaped(x, [...batch, ...x.shape.slice(-2)]);
    const k = inBatch(scores.k);
    const inputs = [inBatch(scores.q), permuted(k, [...batch.keys(), batch.length + 1, batch.length]), v];
    const masks = scores.masks.map(({ mask, shape }) => inBatch(stretched(mask, shape)));
    if (masks.length > 0) inputs.push(masks.reduce((a, b) => apply("add", cast(a, "f32"), cast(b, "f32"))));
    const extras = masks.length > 0 ? (["mask"] as const) : [];
    return makeNode(
      { op: "attention", scale: scores.scale, precision: node.precision, extras },
      node,
      inputs,
    );
  },
});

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
