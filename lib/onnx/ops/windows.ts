// Convolution and pooling.

import * as tt from "../../index.js";
import type { Pair } from "../../ir/ops/conv.js";
import { type Shape, sizeOf } from "../../ir/shape.js";
import { contiguousView } from "../../ir/view.js";
import type { Tensor } from "../../tensor/tensor.js";
import { averaged, placeWindows, stacked, type Windows } from "../../tensor/windows.js";
import type { Call } from "../trace/call.js";
import { checkHostSize } from "../trace/static.js";
import { alongAxis, counting, demand, extremeOf, inFloat, sliceAlong, unsupported } from "./common.js";
import { NUMBERS, type Op, type Ops, oneOf, op, required, type ValuesOf } from "./definition.js";
import { padAxis } from "./movement.js";

const PLACING = {
  auto_pad: oneOf("NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID", ""),
  dilations: NUMBERS,
  kernel_shape: NUMBERS,
  pads: NUMBERS,
  strides: NUMBERS,
};
const POOLING = { ...PLACING, kernel_shape: required(NUMBERS), ceil_mode: 0 };
export const CONVOLUTION = { ...PLACING, group: 1 };
type Placing = Partial<ValuesOf<typeof PLACING>> & { readonly ceil_mode?: number };

/** The odd one goes after with SAME_UPPER, and otherwise before. */
function halves(total: number, { auto_pad }: Placing): Pair {
  const less = Math.floor(total / 2);
  return auto_pad === "SAME_UPPER" ? [less, total - less] : [total - less, less];
}

function windowsOf(shape: Shape, sizes: Shape, placing: Placing): Windows[] {
  const { auto_pad = "", dilations, pads, strides, ceil_mode } = placing;
  const rank = shape.length - 2;
  const lists = [sizes, dilations ?? sizes, strides ?? sizes];
  const areSides = lists.every(
    (list) => list.length === rank && list.every((side) => side >= 1 && side < 2 ** 24),
  );
  demand(
    rank > 0 && areSides && (pads?.length ?? 2 * rank) === 2 * rank,
    `its windows do not suit [${shape}]`,
  );
  return sizes.map((size, i) => {
    const [length, stride, dilation] = [shape[2 + i], strides?.[i] ?? 1, dilations?.[i] ?? 1];
    const reach = (Math.ceil(length / stride) - 1) * stride + (size - 1) * dilation + 1;
    const given: Pair = auto_pad === "VALID" ? [0, 0] : [pads?.[i] ?? 0, pads?.[rank + i] ?? 0];
    const padding = auto_pad.startsWith("SAME") ? halves(Math.max(reach - length, 0), placing) : given;
    const isCeiled = Boolean(ceil_mode) && (auto_pad === "NOTSET" || auto_pad === "");
    return placeWindows({ axis: 2 + i, length, size, stride, dilation, padding }, isCeiled);
  });
}

function poolingWindows(shape: Shape, attributes: ValuesOf<typeof POOLING>): Windows[] {
  const windows = windowsOf(shape, attributes.kernel_shape, attributes);
  demand(
    windows.every(({ count }) => checkHostSize(Math.max(count, 0)) > 0),
    `its window does not fit in [${shape}]`,
  );
  return windows;
}

const optionsOf = (windows: readonly Windows[]) => ({
  stride: windows.map(({ stride }) => stride),
  dilation: windows.map(({ dilation }) => dilation),
  padding: windows.map(({ padding }) => padding),
});

const withBias = (y: Tensor, bias?: Tensor): Tensor => (bias ? y.add(alongAxis(bias, 1, y.shape.length)) : y);

export function convolve(call: Call, x: Tensor, w: Tensor, attributes: ValuesOf<typeof CONVOLUTION>): Tensor {
  const windows = windowsOf(x.shape, w.shape.slice(2), attributes);
  const options = { ...call.product, groups: attributes.group, ...optionsOf(windows.slice(-2)) };
  if (windows.length < 3) return (windows.length === 1 ? tt.conv1d : tt.conv2d)(x, w, options);
  if (windows.length > 3) throw unsupported("a convolution over more than three axes");
  // The slices of a volume that one filter meets are the channels of an image.
  const slices = stacked(x, windows[0], 0).permute([1, 3, 2, 0, 4, 5]);
  const [count, depth, channels, taps, ...sides] = slices.shape;
  const images = slices.reshape([count * depth, channels * taps, ...sides]);
  const y = images.conv2d(w.reshape([w.shape[0], w.shape[1] * taps, ...w.shape.slice(3)]), options);
  return y.reshape([count, depth, ...y.shape.slice(1)]).transpose(1, 2);
}

const convTranspose = op(
  3,
  { ...CONVOLUTION, output_padding: NUMBERS, output_shape: NUMBERS },
  (call, attributes) => {
    const [x, w] = [call.input(0), call.input(1)];
    const { auto_pad, group: groups, output_padding, output_shape } = attributes;
    const windows = windowsOf(x.shape, w.shape.slice(2), attributes);
    if (windows.length > 2) throw unsupported("a transposed convolution over more than two axes");
    const cuts = windows.map(({ length, size, stride, dilation, padding }, i) => {
      const extra = output_padding?.[i] ?? 0;
      const whole = (length - 1) * stride + (size - 1) * dilation + 1 + extra;
      const wanted =
        output_shape?.at(i - windows.length) ?? (auto_pad.startsWith("SAME") ? length * stride : undefined);
      const [before, after] = wanted === undefined ? padding : halves(whole - wanted, attributes);
      return [before, after - extra];
    });
    const padding = cuts.map(([before, after]): Pair => [Math.max(before, 0), Math.max(after, 0)]);
    const options = { ...call.product, ...optionsOf(windows), groups, padding };
    const y = cuts.reduce(
      (cut, sides, i) =>
        padAxis(
          call,
          cut,
          2 + i,
          sides.map((side) => Math.max(-side, 0)),
          0,
        ),
      (windows.length === 1 ? tt.convTranspose1d : tt.convTranspose2d)(x, w, options),
    );
    return withBias(y, call.optional(2));
  },
);

/** Of equal elements, the first in row-major order. */
function positionsOfLargest(x: Tensor, all: readonly Windows[], isColumnMajor: boolean): Tensor {
  const [size, sides] = [sizeOf(x.shape), x.shape.slice(2)];
  let [values, places] = [x, counting(x, size).reshape(x.shape)];
  for (const windows of all) {
    const candidates = stacked(values, windows, extremeOf(x.dtype, -1));
    values = candidates.max(0);
    const wins = candidates.equal(values).logicalOr(candidates.notEqual(candidates));
    places = tt.where(wins, stacked(places, windows, size), size).min(0);
  }
  if (!isColumnMajor) return places;
  const reversed = counting(x, size).reshape([-1, ...sides.toReversed()]);
  return reversed
    .permute([0, ...sides.map((_, i) => sides.length - i)])
    .reshape([size])
    .gather(places);
}

const overImage = (fold: (x: Tensor, axes: number[], p: number) => Tensor, attributes = {}): Op =>
  op(1, attributes, (call, values) => {
    const x = call.input(0);
    const y = fold(x, [...x.shape.keys()].slice(2), (values as { p: number }).p);
    return y.reshape(x.shape.map((length, axis) => (axis < 2 ? length : 1)));
  });

/** Adds each element of `columns`, which is `[images, channels, taps, windows]`, to its place in an image. */
function folded(call: Call, columns: Tensor, sides: Shape, windows: readonly Windows[]): Tensor {
  const padded = windows.map(({ length, padding }) => padding[0] + length + padding[1]);
  const { strides } = contiguousView(padded);
  const steps = [
    ...windows.map(({ size, dilation }, i) => counting(call, size).mul(dilation * strides[i])),
    ...windows.map(({ count, stride }, i) => counting(call, count).mul(stride * strides[i])),
  ];
  const places = steps.map((each, axis) => alongAxis(each, axis, steps.length)).reduce((a, b) => a.add(b));
  const [count, channels] = columns.shape;
  const images = tt.zeros([count, channels, sizeOf(padded)], { dtype: columns.dtype, device: call.device });
  images.assign(columns.reshape([count, channels, -1]), { indices: places.reshape([-1]), axis: 2, beta: 1 });
  return windows.reduce(
    (y, { axis, padding: [before] }, i) => sliceAlong(y, axis, [before, before + sides[i]]),
    images.reshape([count, channels, ...padded]),
  );
}

export const WINDOW_OPS: Ops = {
  AveragePool: op(1, { ...POOLING, count_include_pad: 0 }, (call, attributes) => {
    const { ceil_mode, count_include_pad, dilations = [] } = attributes;
    // ONNX's reference and onnxruntime disagree on how many elements such a last window has.
    if (ceil_mode && count_include_pad && dilations.some((dilation) => dilation > 1))
      throw unsupported("ceil_mode with count_include_pad and dilations");
    return inFloat(call.input(0), (x) =>
      poolingWindows(x.shape, attributes).reduce((y, each) => averaged(y, each, count_include_pad !== 0), x),
    );
  }),
  CausalConvWithState: op(
    4,
    { dilation: 1, activation: oneOf("none", "silu", "swish") },
    (call, { dilation, activation }) => {
      const [x, w] = [call.input(0), call.input(1)];
      const [, groups, length] = x.shape;
      const history = (w.shape[2] - 1) * dilation;
      const all = call.has(3) ? tt.concat([call.input(3), x], 2) : padAxis(call, x, 2, [history, 0], 0);
      const state = sliceAlong(all, 2, [length]);
      if (sizeOf(x.shape) === 0) return [x, state];
      const y = inFloat(all, (signal) => {
        const sums = signal.conv1d(w, { ...call.product, groups, dilation, bias: call.optional(2) });
        return activation === "none" ? sums : sums.silu();
      });
      return [y, state];
    },
  ),
  Col2Im: op(3, { dilations: NUMBERS, pads: NUMBERS, strides: NUMBERS }, async (call, attributes) => {
    const [x, sides, block] = [call.input(0), await call.list(1), await call.list(2)];
    const columns = x.reshape([x.shape[0], -1, sizeOf(block), x.shape[2]]);
    return folded(call, columns, sides, windowsOf([1, 1, ...sides], block, attributes));
  }),
  Conv: op(3, CONVOLUTION, (call, attributes) =>
    withBias(convolve(call, call.input(0), call.input(1), attributes), call.optional(2)),
  ),
  ConvTranspose: convTranspose,
  GlobalAveragePool: overImage((x, axes) => x.mean(axes)),
  GlobalLpPool: overImage((x, axes, p) => x.norm(axes, { p }), { p: 2 }),
  GlobalMaxPool: overImage((x, axes) => x.max(axes)),
  LpPool: op(1, { ...POOLING, p: 2 }, (call, attributes) =>
    inFloat(call.input(0), (x) =>
      poolingWindows(x.shape, attributes).reduce(
        (y, each) => stacked(y, each, 0).norm(0, { p: attributes.p }),
        x,
      ),
    ),
  ),
  MaxPool: op(1, { ...POOLING, storage_order: 0 }, (call, attributes) => {
    const x = call.input(0);
    const windows = poolingWindows(x.shape, attributes);
    const y = windows.reduce((z, each) => stacked(z, each, extremeOf(x.dtype, -1)).max(0), x);
    return call.wants(1)
      ? [y, positionsOfLargest(x, windows, attributes.storage_order !== 0).cast("i64")]
      : y;
  }),
};
