import { apply, cast, filled, permuted, reshaped, stretched, updated, viewed } from "../build.js";
import type { Element } from "../dtype.js";
import { castElement } from "../element.js";
import { makeNode, type Node, type NodeOf } from "../node.js";
import { uniformMeaning } from "../reference/elementwise.js";
import { type Shape, sizeOf } from "../shape.js";
import { contiguousView, sliceView, type View } from "../view.js";
import { type Conv, conv, coordinatesOf, filteringRules, type Pair } from "./conv.js";
import type { Applied, OpDefinition } from "./definition.js";

/**
 * `(x, w)`, `[N, C, H, W]` and `[C, O / groups, KH, KW]`: PyTorch's `conv_transpose2d`. Each pixel adds its filters to the
 * result. `padding` is cut from the result's edges, and where it is negative at an end it adds zeros.
 */
export interface ConvTranspose extends Omit<Conv, "op"> {
  readonly op: "convTranspose";
}

export function transposedShape(
  { stride, dilation, padding, groups }: ConvTranspose,
  x: Shape,
  w: Shape,
): Shape {
  const sides = padding.map(
    ([before, after], i) => (x[2 + i] - 1) * stride[i] + (w[2 + i] - 1) * dilation[i] + 1 - before - after,
  );
  return [x[0], w[1] * groups, ...sides];
}

function imagesShape(node: Applied<ConvTranspose>): Shape {
  return transposedShape(node, node.inputs[0].shape, node.inputs[1].shape);
}

export const convTranspose = {
  arity: () => 2,
  anchor: { reads: "views", writes: "epilogue", shape: imagesShape },
  rules: (node) => filteringRules(node, node.inputs[1].shape[0], imagesShape(node)),
  attributes: conv.attributes,
  reference(node, [x, w]) {
    const { stride, dilation, padding, groups, dtype, inputs } = node;
    const shape = imagesShape(node);
    const [[, channels], [, ...filter]] = inputs.map((input) => input.shape);
    const [add, mul] = [uniformMeaning("add", dtype), uniformMeaning("mul", dtype)];
    const totals = new Array<Element>(sizeOf(shape)).fill(castElement(0, "i32", dtype));
    const taps = sizeOf(filter);
    for (const [position, value] of x.entries()) {
      const [image, channel, ...pixel] = coordinatesOf(position, inputs[0].shape);
      const firstFilter = Math.floor(channel / (channels / groups)) * filter[0];
      for (let tap = 0; tap < taps; tap++) {
        const [own, ...offsets] = coordinatesOf(tap, filter);
        const [row, column] = pixel.map((at, i) => at * stride[i] + offsets[i] * dilation[i] - padding[i][0]);
        if (row < 0 || row >= shape[2] || column < 0 || column >= shape[3]) continue;
        const place = ((image * shape[1] + firstFilter + own) * shape[2] + row) * shape[3] + column;
        totals[place] = add(totals[place], mul(value, w[channel * taps + tap]));
      }
    }
    return totals;
  },
  // col2im: a matmul gives each pixel's patch of the result, and the patches are added up.
  decompose(node) {
    const shape = imagesShape(node);
    const uncut = node.padding.map(([before, after], i) => before + shape[2 + i] + Math.max(after, 0));
    const whole = overlapAdd(patchesOf(node), [...shape.slice(0, 2), ...uncut], node);
    const kept = node.padding.reduce<View>(
      (view, [before], i) => sliceView(view, 2 + i, before, shape[2 + i]),
      contiguousView(whole.shape),
    );
    return cast(reshaped(viewed(whole, kept), node.shape), node.dtype);
  },
} satisfies OpDefinition<ConvTranspose>;

/** What each pixel adds to the result, as `[N, O, KH, KW, H, W]`. It is not rounded to a narrow dtype yet. */
function patchesOf({
  groups,
  computeType,
  precision,
  inputs: [x, w],
}: Applied<ConvTranspose>): NodeOf<"view"> {
  const [count, channels, ...sides] = x.shape;
  const [batch, depth, taps] = [[count, groups], channels / groups, sizeOf(w.shape.slice(1))];
  const filters = stretched(permuted(reshaped(w, [groups, depth, taps]), [0, 2, 1]), [...batch, taps, depth]);
  const pixels = reshaped(x, [...batch, depth, sizeOf(sides)]);
  const type = { dtype: computeType, shape: [...batch, taps, sizeOf(sides)] };
  const products = makeNode({ op: "matmul", precision }, type, [filters, pixels]);
  return viewed(
    products,
    contiguousView([count, groups * w.shape[1], ...w.shape.slice(2), ...sides]),
  ) as NodeOf<"view">;
}

/** The taps within one stride never meet, so they are added together. */
function overlapAdd(
  { view: patches, inputs: [products] }: NodeOf<"view">,
  shape: Shape,
  { stride, dilation }: ConvTranspose,
): Node {
  const { strides } = contiguousView(shape);
  const steps = (pair: Pair): number[] => pair.map((step, i) => step * strides[2 + i]);
  const places = {
    shape: patches.shape,
    strides: [...strides.slice(0, 2), ...steps(dilation), ...steps(stride)],
    offset: 0,
  };
  const [rows, columns] = stride.map((side, i) => Math.ceil(side / dilation[i]));
  const [, , height, width] = patches.shape;
  let total = filled(0, { dtype: products.dtype, shape });
  for (let i = 0; i < height; i += rows) {
    for (let j = 0; j < width; j += columns) {
      const [from, to] = [patches, places].map((view) =>
        sliceView(sliceView(view, 2, i, Math.min(rows, height - i)), 3, j, Math.min(columns, width - j)),
      );
      total = updated(total, to, apply("add", viewed(total, to), viewed(products, from)));
    }
  }
  return total;
}
