// Rewrites that spell an op in simpler ones.
import type { DType } from "../graph/dtype.js";
import { castElement } from "../graph/element.js";
import { makeNode, type Node } from "../graph/node.js";
import type { UniformOp } from "../graph/ops.js";
import { BFP8 } from "../graph/reference/block-float.js";
import { raiseBySquaring } from "../graph/reference/elementwise.js";
import { type Shape, sameShape, sizeOf, type TensorType, TILE_SIDE } from "../graph/shape.js";
import { broadcastView, contiguousView, type View } from "../graph/view.js";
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

/** `quantize` becomes the rounding that it means, for a target that does not store bfp8_b. */
export const quantizeByOps: Pass = definePass("quantizeByOps", {
  quantize(node) {
    const { dtype, shape, inputs } = node;
    const blockCount = Math.ceil(shape[shape.length - 1] / BFP8.blockLength);
    const whole = { dtype, shape: shape.with(-1, blockCount * BFP8.blockLength) };
    const corner = { ...contiguousView(whole.shape), shape };
    const padded = sameShape(whole.shape, shape) ? inputs[0] : updated(filled(0, whole), corner, inputs[0]);
    const blocks = viewed(padded, contiguousView([sizeOf(whole.shape) / BFP8.blockLength, BFP8.blockLength]));
    const step = viewed(stepsOf(blocks), broadcastView(contiguousView([blocks.shape[0], 1]), blocks.shape));
    const steps = apply("round", apply("div", cast(blocks, "f32"), step));
    const kept = apply("minimum", apply("maximum", steps, -BFP8.mostSteps), BFP8.mostSteps);
    return viewed(cast(apply("add", apply("mul", kept, step), 0), dtype), corner);
  },
});

/** Each block's step, or NaN. In f64, the logarithm of an f32 never rounds up to a whole number. */
function stepsOf(blocks: Node): Node {
  const type = { dtype: blocks.dtype, shape: [blocks.shape[0], 1] };
  const reduce = { op: "reduce", kind: "max", axes: [1], correction: 0 } as const;
  const largest = cast(makeNode(reduce, type, [apply("abs", blocks)]), "f64");
  const exponent = apply("maximum", apply("floor", apply("log2", largest)), BFP8.leastExponent);
  const zeroIfFinite = apply("sub", largest, largest);
  return cast(apply("add", apply("exp2", apply("sub", exponent, BFP8.places)), zeroIfFinite), "f32");
}

function apply(op: UniformOp, first: Node, ...others: (Node | number)[]): Node {
  const scalar = { dtype: first.dtype, shape: [] };
  const rest = others.map((other) => (typeof other === "number" ? filled(other, scalar) : other));
  return makeNode({ op }, first, [first, ...rest]);
}

function cast(node: Node, dtype: DType): Node {
  return node.dtype === dtype ? node : makeNode({ op: "cast" }, { dtype, shape: node.shape }, [node]);
}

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
