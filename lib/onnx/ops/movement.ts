// Ops that reshape, cut, join or pad.

import * as tt from "../../index.js";
import { checkAxes } from "../../ir/arguments.js";
import { broadcastShapes } from "../../ir/shape.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { Call } from "../trace/call.js";
import { asMatrix, axisOf, demand, partsOf, sliceAlong, unsupported } from "./common.js";
import { NUMBER, NUMBERS, type Ops, oneOf, op, required } from "./definition.js";

/** Past any axis, and exact in a number. */
const FAR = 2 ** 52;
const bounded = (index: number): number => Math.min(Math.max(index, -FAR), FAR);
const modulo = (a: number, b: number): number => ((a % b) + b) % b;

/** The element that each place outside an axis of this length repeats. */
const BEYOND_EDGE = {
  edge: (place: number, length: number): number => Math.min(Math.max(place, 0), length - 1),
  reflect: (place: number, length: number): number =>
    length - 1 - Math.abs(modulo(place, 2 * length - 2 || 1) - length + 1),
  wrap: modulo,
};

type Fill = keyof typeof BEYOND_EDGE | Tensor | number;

/** A negative width cuts. */
export function padAxis(call: Call, x: Tensor, axis: number, [before, after]: number[], fill: Fill): Tensor {
  if (before === 0 && after === 0) return x;
  const [length, total] = [x.shape[axis], before + x.shape[axis] + after];
  demand(total >= 0, "it cuts more than there is");
  const kept = sliceAlong(x, axis, [Math.max(-before, 0), Math.max(length + Math.min(after, 0), 0)]);
  const [ahead, own] = [Math.min(Math.max(before, 0), total), kept.shape[axis]];
  if (own === total) return kept;
  if (typeof fill === "string")
    return kept.gather(
      call.table([total], "i32", (i) => BEYOND_EDGE[fill](i - ahead, own)),
      axis,
    );
  const value = typeof fill === "number" ? call.constant([fill], [], x.dtype) : fill.reshape([]);
  const border = (width: number): Tensor => value.broadcastTo(x.shape.with(axis, width));
  return tt.concat([border(ahead), kept, border(total - ahead - own)], axis);
}

const BLOCKS = { blocksize: required(NUMBER), mode: oneOf("DCR", "CRD") };

export const MOVEMENT_OPS: Ops = {
  CenterCropPad: op(2, { axes: NUMBERS }, async (call, { axes }) => {
    const lengths = await call.list(1);
    return (axes ?? [...lengths.keys()]).reduce((x, given, i) => {
      const axis = axisOf(x, given);
      const before = Math.trunc((lengths[i] - x.shape[axis]) / 2);
      return padAxis(call, x, axis, [before, lengths[i] - x.shape[axis] - before], 0);
    }, call.input(0));
  }),
  Concat: op(Infinity, { axis: required(NUMBER) }, ({ inputs }, { axis }) => {
    // onnxruntime lets an empty part have any shape, and exports count on that.
    const parts = inputs.filter(({ shape }) => !shape.includes(0));
    return parts.length === 1 ? parts[0] : tt.concat(parts.length > 0 ? parts : inputs, axis);
  }),
  DepthToSpace: op(1, BLOCKS, (call, { blocksize: side, mode }) => {
    const x = call.input(0);
    const [count, depth, rows, columns] = x.shape;
    const channels = depth / side ** 2;
    const blocks =
      mode === "DCR"
        ? x.reshape([count, side, side, channels, rows, columns]).permute([0, 3, 4, 1, 5, 2])
        : x.reshape([count, channels, side, side, rows, columns]).permute([0, 1, 4, 2, 5, 3]);
    return blocks.reshape([count, channels, rows * side, columns * side]);
  }),
  Dropout: op(3, { ratio: 0.5, seed: NUMBER }, async (call) => {
    if ((await call.number(2, 0)) && (await call.number(1, 0.5)) !== 0) throw unsupported("training");
    return [call.operand(0), tt.ones(call.type(0).shape, { dtype: "bool", device: call.device })];
  }),
  Expand: op(2, {}, async (call) =>
    call.input(0).broadcastTo(broadcastShapes("Expand", [call.type(0).shape, await call.list(1)])),
  ),
  Flatten: op(1, { axis: 1 }, (call, { axis }) => {
    const x = call.input(0);
    return asMatrix(x, axis === x.shape.length ? axis : axisOf(x, axis));
  }),
  Identity: op(1, {}, (call) => call.operand(0)),
  Pad: op(
    4,
    { mode: oneOf("constant", "edge", "reflect", "wrap"), pads: NUMBERS, value: 0 },
    async (call, { mode, pads, value }) => {
      const x = call.input(0);
      const widths = pads ?? (await call.list(1));
      const axes = checkAxes("axes", (await call.numbers(3)) ?? [...x.shape.keys()], x.shape);
      demand(widths.length === 2 * axes.length, "it needs two pads for each axis");
      const given = call.optional(2);
      const constant = given && !given.shape.includes(0) ? given : value;
      const fill = mode === "constant" ? constant : mode;
      return axes.reduce(
        (y, axis, i) => padAxis(call, y, axis, [widths[i], widths[axes.length + i]], fill),
        x,
      );
    },
  ),
  Reshape: op(2, { allowzero: 0 }, async (call, { allowzero }) => {
    const x = call.input(0);
    const shape = (await call.list(1)).map((length, axis) =>
      length === 0 && !allowzero ? x.shape[axis] : length,
    );
    return x.reshape(shape);
  }),
  Slice: op(5, { starts: NUMBERS, ends: NUMBERS, axes: NUMBERS }, async (call, attributes) => {
    const x = call.input(0);
    const starts = attributes.starts ?? (await call.list(1));
    const ends = attributes.ends ?? (await call.list(2));
    const axes = checkAxes("axes", attributes.axes ?? (await call.numbers(3)) ?? [...starts.keys()], x.shape);
    const steps = (await call.numbers(4)) ?? axes.map(() => 1);
    demand(
      [starts, ends, steps].every(({ length }) => length === axes.length),
      "its lists differ in length",
    );
    return axes.reduce(
      (y, axis, i) =>
        sliceAlong(y, axis, [
          bounded(Math.max(starts[i], -y.shape[axis])),
          bounded(ends[i]),
          bounded(steps[i]),
        ]),
      x,
    );
  }),
  SpaceToDepth: op(1, BLOCKS, (call, { blocksize: side, mode }) => {
    const x = call.input(0);
    const [count, channels, rows, columns] = x.shape;
    return x
      .reshape([count, channels, rows / side, side, columns / side, side])
      .permute(mode === "DCR" ? [0, 3, 5, 1, 2, 4] : [0, 1, 3, 5, 2, 4])
      .reshape([count, channels * side ** 2, rows / side, columns / side]);
  }),
  Split: op(2, { axis: 0, split: NUMBERS, num_outputs: NUMBER }, async (call, { axis, split }) => {
    const [x, { outputs }] = [call.input(0), call.node];
    const length = x.shape[axisOf(x, axis)];
    const most = Math.ceil(length / outputs.length);
    const even = outputs.map((_, i) => Math.min(most, length - i * most));
    return partsOf(x, axis, split ?? (await call.numbers(1)) ?? even);
  }),
  Squeeze: op(2, { axes: NUMBERS }, async (call, { axes }) =>
    call.input(0).squeeze(axes ?? (await call.numbers(1))),
  ),
  Tile: op(2, {}, async (call) => call.input(0).tile(await call.list(1))),
  Transpose: op(1, { perm: NUMBERS }, (call, { perm }) => call.input(0).transpose(perm)),
  Trilu: op(2, { upper: 1 }, async (call, { upper }) =>
    (upper ? tt.triu : tt.tril)(call.input(0), await call.number(1, 0)),
  ),
  Unsqueeze: op(2, { axes: NUMBERS }, async (call, attributes) => {
    const [x, axes] = [call.input(0), attributes.axes ?? (await call.list(1))];
    const [shape, lengths] = [[...x.shape, ...axes].fill(1), [...x.shape]];
    const added = checkAxes("axes", axes, shape);
    return x.reshape(shape.map((_, axis) => (added.includes(axis) ? 1 : (lengths.shift() as number))));
  }),
};
