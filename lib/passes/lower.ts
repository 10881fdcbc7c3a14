// Rewrites that spell an op in simpler ones.
import { castElement } from "../graph/element.js";
import { makeNode, type Node } from "../graph/node.js";
import { raiseBySquaring } from "../graph/reference/elementwise.js";
import { type Shape, sameShape, sizeOf, type TensorType, TILE_SIDE } from "../graph/shape.js";
import { contiguousView, type View } from "../graph/view.js";
import { definePass, type Pass } from "./rewrite.js";

/** `powi` with a constant exponent becomes its multiplications. */
export const unrollPowers: Pass = definePass("unrollPowers", {
  powi(node) {
    const [base, exponent] = node.inputs;
    if (exponent.op !== "constant") return undefined;
    const power = raiseBySquaring(base, BigInt(exponent.value as number | bigint), {
      one: () => filled(1, node),
      mul: (a, b) => makeNode({ op: "mul" }, node, [a, b]),
      reciprocal: (a) => makeNode({ op: "reciprocal" }, node, [a]),
    });
    return sameShape(power.shape, node.shape)
      ? power
      : makeNode({ op: "mul" }, node, [power, filled(1, node)]);
  },
});

/** `tilize` and `untilize` become strided copies, for a target with no kernels of their own. */
export const tilesToCopies: Pass = definePass("tilesToCopies", {
  tilize(node) {
    const [plain] = node.inputs;
    const corner = { ...contiguousView(node.shape), shape: plain.shape };
    const padded = sameShape(plain.shape, node.shape) ? plain : updated(filled(0, node), corner, plain);
    const faces = facesOf(node.shape);
    return updated(makeNode({ op: "blank" }, node), contiguousView(faces.shape), viewed(padded, faces));
  },
  untilize(node) {
    const [tiled] = node.inputs;
    const faces = facesOf(tiled.shape);
    const padded = updated(
      makeNode({ op: "blank" }, tiled),
      faces,
      viewed(tiled, contiguousView(faces.shape)),
    );
    const corner = { ...contiguousView(tiled.shape), shape: node.shape };
    return sameShape(tiled.shape, node.shape) ? padded : viewed(padded, corner);
  },
});

/** Walks a padded row-major tensor in the order of the tile layout. */
function facesOf(padded: Shape): View {
  const columns = padded[padded.length - 1];
  const face = TILE_SIDE / 2;
  return {
    shape: [sizeOf(padded) / columns / TILE_SIDE, columns / TILE_SIDE, 2, 2, face, face],
    strides: [TILE_SIDE * columns, TILE_SIDE, face * columns, face, columns, 1],
    offset: 0,
  };
}

function filled(value: number, type: TensorType): Node {
  return makeNode({ op: "constant", value: castElement(value, "i32", type.dtype) }, type);
}

function viewed(base: Node, view: View): Node {
  return makeNode({ op: "view", view }, { dtype: base.dtype, shape: view.shape }, [base]);
}

function updated(base: Node, view: View, value: Node): Node {
  return makeNode({ op: "update", view }, base, [base, value]);
}
