import { filled, reshaped, stretched, updated, viewed } from "../build.js";
import { type ComputeType, computeTypeOf, type Element } from "../dtype.js";
import { castElement } from "../element.js";
import { makeNode, type Node } from "../node.js";
import { uniformMeaning } from "../reference/elementwise.js";
import { formatShape, type Shape, sameShape, sizeOf } from "../shape.js";
import { contiguousView, sliceView, type View } from "../view.js";
import type { Applied, OpDefinition, Rules } from "./definition.js";
import type { Precision } from "./matmul.js";

/** For the rows, and for the columns. */
export type Pair<T = number> = readonly [T, T];

/**
 * `(x, w)`, `[N, C, H, W]` and `[O, C / groups, KH, KW]`: PyTorch's `conv2d`. The operands' dtypes may differ but share
 * `computeType`, which is not bool. The padding is zeros, which are multiplied like any other element.
 */
export interface Conv {
  readonly op: "conv";
  readonly stride: Pair;
  readonly dilation: Pair;
  /** Before and after, for each of the two axes. */
  readonly padding: Pair<Pair>;
  readonly groups: number;
  readonly computeType: ComputeType;
  readonly precision: Precision;
}

/** How many places a window has along an axis that is padded already. It is less than 1 if the window does not fit. */
export function windowCount(length: number, size: number, stride: number, dilation: number): number {
  return Math.floor((length - (size - 1) * dilation - 1) / stride) + 1;
}

export function convolvedShape({ stride, dilation, padding }: Conv, x: Shape, w: Shape): Shape {
  const sides = padding.map(([before, after], i) =>
    windowCount(before + x[2 + i] + after, w[2 + i], stride[i], dilation[i]),
  );
  return [x[0], w[0], ...sides];
}

function imagesShape(node: Applied<Conv>): Shape {
  return convolvedShape(node, node.inputs[0].shape, node.inputs[1].shape);
}

/** What both kinds of convolution ask. A node may drop axes of 1 from the `shape` that it computes. */
export function* filteringRules(node: Applied<Omit<Conv, "op">>, channels: number, shape: Shape): Rules {
  const [x, w] = node.inputs;
  const isShared = [node, x, w].every(({ dtype }) => computeTypeOf(dtype) === node.computeType);
  yield [isShared, "the inputs must share its compute type"];
  yield [x.shape.length === 4 && w.shape.length === 4, "the inputs must have four axes"];
  yield [
    x.shape[1] === channels && w.shape[0] % node.groups === 0,
    "the channels must divide into the groups",
  ];
  const squeezed = (of: Shape): Shape => of.filter((length) => length !== 1);
  yield [sameShape(squeezed(shape), squeezed(node.shape)), "the shape must follow from the inputs"];
}

export const conv = {
  arity: () => 2,
  anchor: { reads: "views", writes: "epilogue", shape: imagesShape },
  rules: (node) => filteringRules(node, node.inputs[1].shape[1] * node.groups, imagesShape(node)),
  attributes: ({ stride, dilation, padding, groups, precision }: Omit<Conv, "op">) => [
    `stride ${formatShape(stride)}`,
    `dilation ${formatShape(dilation)}`,
    `padding ${formatShape(padding.flat())}`,
    `groups ${groups}`,
    `precision ${precision}`,
  ],
  reference(node, [x, w]) {
    const { stride, dilation, padding, groups, dtype, inputs } = node;
    const shape = imagesShape(node);
    const [[, channels, height, width], [filters, depth, rows, columns]] = inputs.map((input) => input.shape);
    const [add, mul] = [uniformMeaning("add", dtype), uniformMeaning("mul", dtype)];
    const zero = castElement(0, "i32", dtype);
    const taps = depth * rows * columns;
    return Array.from({ length: sizeOf(shape) }, (_, position) => {
      const [image, filter, i, j] = coordinatesOf(position, shape);
      const firstChannel = Math.floor(filter / (filters / groups)) * depth;
      let total: Element = zero;
      for (let tap = 0; tap < taps; tap++) {
        const [channel, di, dj] = coordinatesOf(tap, [depth, rows, columns]);
        const row = i * stride[0] + di * dilation[0] - padding[0][0];
        const column = j * stride[1] + dj * dilation[1] - padding[1][0];
        const isInside = row >= 0 && row < height && column >= 0 && column < width;
        const pixel = isInside
          ? x[((image * channels + firstChannel + channel) * height + row) * width + column]
          : zero;
        total = add(total, mul(pixel, w[filter * taps + tap]));
      }
      return total;
    });
  },
  // im2col: each group's filters times a matrix with a column for each window.
  decompose(node) {
    const { groups, precision, dtype } = node;
    const shape = imagesShape(node);
    const [, w] = node.inputs;
    const [batch, filters, taps, windows] = [
      [shape[0], groups],
      w.shape[0] / groups,
      sizeOf(w.shape.slice(1)),
      sizeOf(shape.slice(2)),
    ];
    const left = stretched(reshaped(w, [groups, filters, taps]), [...batch, filters, taps]);
    const patches = patchesOf({ ...node, shape });
    const blank = makeNode({ op: "blank" }, { dtype: patches.dtype, shape: [...batch, taps, windows] });
    const right = updated(blank, contiguousView(patches.shape), patches);
    return reshaped(
      makeNode({ op: "matmul", precision }, { dtype, shape: [...batch, filters, windows] }, [left, right]),
      node.shape,
    );
  },
} satisfies OpDefinition<Conv>;

/** What each window sees, as `[N, C, KH, KW, OH, OW]`. */
function patchesOf({ stride, dilation, padding, shape, inputs: [x, w] }: Applied<Conv>): Node {
  const whole = contiguousView(
    x.shape.map((length, axis) => length + (axis < 2 ? 0 : padding[axis - 2][0] + padding[axis - 2][1])),
  );
  const inside = padding.reduce<View>(
    (view, [before], i) => sliceView(view, 2 + i, before, x.shape[2 + i]),
    whole,
  );
  const padded = sameShape(whole.shape, x.shape)
    ? x
    : updated(filled(0, { dtype: x.dtype, shape: whole.shape }), inside, x);
  const steps = (pair: Pair): number[] => pair.map((step, i) => step * whole.strides[2 + i]);
  return viewed(padded, {
    shape: [...x.shape.slice(0, 2), ...w.shape.slice(2), ...shape.slice(2)],
    strides: [...whole.strides.slice(0, 2), ...steps(dilation), ...steps(stride)],
    offset: 0,
  });
}

export function coordinatesOf(position: number, shape: Shape): number[] {
  return contiguousView(shape).strides.map((stride, axis) => Math.floor(position / stride) % shape[axis]);
}
