// Rewrites that spell an op in simpler ones.
import { makeNode, type Node } from "../graph/node.js";
import { BFP8 } from "../graph/reference/block-float.js";
import { raiseBySquaring } from "../graph/reference/elementwise.js";
import { type Shape, sameShape, sizeOf, TILE_SIDE } from "../graph/shape.js";
import { broadcastView, contiguousView, type View } from "../graph/view.js";
import { apply, cast, filled, padded, updated, viewed } from "./nodes.js";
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
    const faces = facesOf(node.shape);
    return updated(
      makeNode({ op: "blank" }, node),
      contiguousView(faces.shape),
      viewed(padded(plain, node.shape, 0), faces),
    );
  },
  untilize(node) {
    const [tiled] = node.inputs;
    const faces = facesOf(tiled.shape);
    const whole = updated(
      makeNode({ op: "blank" }, tiled),
      faces,
      viewed(tiled, contiguousView(faces.shape)),
    );
    const corner = { ...contiguousView(tiled.shape), shape: node.shape };
    return sameShape(tiled.shape, node.shape) ? whole : viewed(whole, corner);
  },
});

/** `quantize` becomes the rounding that it means, for a target that does not store bfp8_b. */
export const quantizeByOps: Pass = definePass("quantizeByOps", {
  quantize(node) {
    const { dtype, shape, inputs } = node;
    const blockCount = Math.ceil(shape[shape.length - 1] / BFP8.blockLength);
    const whole = shape.with(-1, blockCount * BFP8.blockLength);
    const corner = { ...contiguousView(whole), shape };
    const blocks = viewed(
      padded(inputs[0], whole, 0),
      contiguousView([sizeOf(whole) / BFP8.blockLength, BFP8.blockLength]),
    );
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

/** Walks a padded row-major tensor in the order of the tile layout. */
function facesOf(shape: Shape): View {
  const columns = shape[shape.length - 1];
  const face = TILE_SIDE / 2;
  return {
    shape: [sizeOf(shape) / columns / TILE_SIDE, columns / TILE_SIDE, 2, 2, face, face],
    strides: [TILE_SIDE * columns, TILE_SIDE, face * columns, face, columns, 1],
    offset: 0,
  };
}
