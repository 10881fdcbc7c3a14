// Resampling.

import * as tt from "../../index.js";
import { checkAxes, checkShape } from "../../ir/arguments.js";
import { sizeOf } from "../../ir/shape.js";
import { resampled } from "../../tensor/resampling.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { Call } from "../trace/call.js";
import { checkHostSize } from "../trace/static.js";
import { alongAxis, as, asFloat, demand, inFloat, isFloat, sliceAlong } from "./common.js";
import { NUMBERS, type Ops, oneOf, op, type ValuesOf } from "./definition.js";
import { gatherElements } from "./indexing.js";

interface Axis {
  readonly axis: number;
  readonly from: number;
  readonly to: number;
  readonly scale: number;
  /** The part to take, as fractions. */
  readonly crop: readonly number[];
}

const halfPixel = (i: number, { scale }: Axis): number => (i + 0.5) / scale - 0.5;

/** Where each result lies among the input's elements. */
const COORDINATES = {
  half_pixel: halfPixel,
  half_pixel_symmetric: (i, axis) => halfPixel(i, axis) + (axis.from - axis.to / axis.scale) / 2,
  pytorch_half_pixel: (i, axis) => (axis.to > 1 ? halfPixel(i, axis) : 0),
  align_corners: (i, { from, to }) => (to > 1 ? (i * (from - 1)) / (to - 1) : 0),
  asymmetric: (i, { scale }) => i / scale,
  tf_half_pixel_for_nn: (i, { scale }) => (i + 0.5) / scale,
  tf_crop_and_resize: (i, { from, to, crop: [start, end] }) =>
    (to > 1 ? (i * (end - start) * (from - 1)) / (to - 1) : ((end - start) * (from - 1)) / 2) +
    start * (from - 1),
} satisfies Record<string, (i: number, axis: Axis) => number>;

const ROUNDINGS = {
  round_prefer_floor: (place: number) => Math.ceil(place - 0.5),
  round_prefer_ceil: (place: number) => Math.floor(place + 0.5),
  floor: Math.floor,
  ceil: Math.ceil,
};

const keysOf = <Table extends object>(table: Table) => Object.keys(table) as (keyof Table & string)[];

const RESIZING = {
  antialias: 0,
  axes: NUMBERS,
  coordinate_transformation_mode: oneOf(...keysOf(COORDINATES)),
  cubic_coeff_a: -0.75,
  exclude_outside: 0,
  extrapolation_value: 0,
  keep_aspect_ratio_policy: oneOf("stretch", "not_larger", "not_smaller"),
  mode: oneOf("nearest", "linear", "cubic"),
  nearest_mode: oneOf(...keysOf(ROUNDINGS)),
  /** Upsample's. */
  scales: NUMBERS,
};
type Resizing = ValuesOf<typeof RESIZING>;

async function axesOf(call: Call, attributes: Resizing): Promise<Axis[]> {
  const { shape } = call.type(0);
  const axes = checkAxes("axes", attributes.axes ?? [...shape.keys()], shape);
  const scales = attributes.scales ?? (await call.numbers(call.node.opset < 11 ? 1 : 2)) ?? [];
  const sizes = scales.length > 0 ? undefined : await call.list(3);
  const isCropped = attributes.coordinate_transformation_mode === "tf_crop_and_resize";
  const region = isCropped ? await call.list(1) : [];
  demand((sizes ?? scales).length === axes.length, "it needs a scale or a size for each axis");
  const ratios = sizes?.map((size, i) => size / shape[axes[i]]) ?? scales;
  const policy = sizes ? attributes.keep_aspect_ratio_policy : "stretch";
  return axes.map((axis, i) => {
    const from = shape[axis];
    const scale = policy === "stretch" ? ratios[i] : Math[policy === "not_larger" ? "min" : "max"](...ratios);
    const stretched = sizes?.[i] ?? Math.floor(Math.fround(from * scale));
    const [to] = checkShape("Resize", [policy === "stretch" ? stretched : Math.round(from * scale)]);
    return { axis, from, to: checkHostSize(to), scale, crop: [region[i] ?? 0, region[axes.length + i] ?? 1] };
  });
}

const resize = op(4, RESIZING, async (call, given) => {
  const isOld = call.node.opset < 11;
  const attributes: Resizing = isOld
    ? { ...given, coordinate_transformation_mode: "asymmetric", nearest_mode: "floor" }
    : given;
  const { mode, antialias, coordinate_transformation_mode: coordinates } = attributes;
  const [x, axes] = [call.input(0), await axesOf(call, attributes)];
  let y = mode === "nearest" ? x : asFloat(x);
  if (axes.some(({ to }) => to === 0) || sizeOf(x.shape) === 0)
    return tt.zeros(
      axes.reduce((shape, { axis, to }) => shape.with(axis, to), x.shape),
      { dtype: x.dtype, device: x.device },
    );
  const outside: Tensor[] = [];
  for (const each of axes.sort((a, b) => a.scale - b.scale)) {
    const { axis, from, to, scale, crop } = each;
    if (scale === 1 && from === to && String(crop) === "0,1") continue;
    const centreOf = (i: number): number => COORDINATES[coordinates](i, each);
    // onnxruntime rounds the place to f32, which settles the ties that a scale such as 0.6 makes.
    const nearest = (i: number): number =>
      Math.min(Math.max(ROUNDINGS[attributes.nearest_mode](Math.fround(centreOf(i))), 0), from - 1);
    const widening = antialias ? Math.max(1 / scale, 1) : 1;
    checkHostSize(4 * widening * to);
    const cubicSlope = mode === "cubic" ? attributes.cubic_coeff_a : undefined;
    y =
      mode === "nearest"
        ? y.gather(call.table([to], "i32", nearest), axis)
        : resampled(y, axis, to, {
            centreOf,
            cubicSlope,
            widening,
            endsAtEdge: attributes.exclude_outside !== 0,
          });
    if (coordinates !== "tf_crop_and_resize") continue;
    const flags = call.table([to], "bool", (i) => Number(centreOf(i) < 0 || centreOf(i) > from - 1));
    outside.push(alongAxis(flags, axis, x.shape.length));
  }
  y = outside.reduce((z, flags) => tt.where(flags, attributes.extrapolation_value, z), y);
  if (isFloat(x) || !isFloat(y)) return as(y, x.dtype);
  return y.round().cast(x.dtype);
});

/** For each neighbour of a place along one axis, its index and its weight. */
function neighboursOf(place: Tensor, mode: string): [Tensor, Tensor | number][] {
  if (mode === "nearest") return [[place.round(), 1]];
  const first = place.floor();
  const steps = mode.endsWith("cubic") ? [-1, 0, 1, 2] : [0, 1];
  return steps.map((step) => {
    const d = place.sub(first).sub(step).abs();
    if (steps.length === 2) return [first.add(step), tt.sub(1, d)];
    const isNear = step === 0 || step === 1;
    const weight = isNear
      ? d.mul(1.25).sub(2.25).mul(d).mul(d).add(1)
      : d.sub(5).mul(d).add(8).mul(d).sub(4).mul(-0.75);
    return [first.add(step), weight];
  });
}

/** Folds a place back and forth between two mirrors. */
function reflected(place: Tensor, least: number, most: number): Tensor {
  const period = 2 * (most - least) || 1;
  const rest = place.sub(least).sub(place.sub(least).div(period).floor().mul(period));
  return tt.sub(most, rest.sub(period / 2).abs());
}

const gridSample = op(
  2,
  {
    align_corners: 0,
    mode: oneOf("linear", "nearest", "cubic", "bilinear", "bicubic"),
    padding_mode: oneOf("zeros", "border", "reflection"),
  },
  (call, { align_corners, mode, padding_mode: padding }) => {
    const [x, grid] = [call.input(0), asFloat(call.input(1))];
    const [count, channels, ...sides] = x.shape;
    demand(
      sides.length <= 3 && grid.shape.at(-1) === sides.length,
      "its grid must have a place on each of up to 3 axes",
    );
    const points = grid.reshape([count, 1, sizeOf(grid.shape.slice(1, -1)), sides.length]);
    let taps: [place: Tensor | number, weight: Tensor | number][] = [[0, 1]];
    for (const [i, length] of sides.entries()) {
      const [least, most] = align_corners ? [0, length - 1] : [-0.5, length - 0.5];
      const place = sliceAlong(points, -1, sides.length - 1 - i)
        .add(1)
        .mul((most - least) / 2)
        .add(least);
      const neighbours = neighboursOf(place, mode).map(([index, weight]) => {
        const inside = (padding === "reflection" ? reflected(index, least, most) : index).clamp(
          0,
          length - 1,
        );
        return [inside.cast("i32"), padding === "zeros" ? tt.where(inside.equal(index), weight, 0) : weight];
      });
      taps = taps.flatMap(([outer, share]) =>
        neighbours.map(([index, weight]): (typeof taps)[number] => [
          typeof outer === "number" ? index : outer.mul(length).add(index),
          typeof share === "number" ? weight : share.mul(weight),
        ]),
      );
    }
    const y = inFloat(x.reshape([count, channels, sizeOf(sides)]), (pixels) =>
      taps
        .map(([place, weight]) =>
          gatherElements(pixels, (place as Tensor).broadcastTo([count, channels, points.shape[2]]), 2).mul(
            weight,
          ),
        )
        .reduce((a, b) => a.add(b)),
    );
    return y.reshape([count, channels, ...grid.shape.slice(1, -1)]);
  },
);

export const IMAGE_OPS: Ops = {
  AffineGrid: op(2, { align_corners: 0 }, async (call, { align_corners }) => {
    const [theta, [count, , ...sides]] = [call.input(0), await call.list(1)];
    const places = sides.map((length, axis) => {
      const placeOf = (i: number): number =>
        (align_corners ? (2 * i) / (length - 1 || 1) : (2 * i + 1) / length) - 1;
      return alongAxis(call.table([length], theta.dtype, placeOf), axis, sides.length).broadcastTo(sides);
    });
    const ones = tt.ones(sides, { dtype: theta.dtype, device: call.device });
    const points = tt.stack([...places.reverse(), ones], -1).reshape([-1, sides.length + 1]);
    return points.matmul(theta.transpose(1, 2)).reshape([count, ...sides, sides.length]);
  }),
  GridSample: gridSample,
  Resize: resize,
  Upsample: resize,
};
