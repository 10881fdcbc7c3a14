// Ops whose results' shapes depend on their inputs' contents. They choose on the host.

import { DTYPES } from "../../ir/dtype.js";
import { sizeOf } from "../../ir/shape.js";
import { contiguousView } from "../../ir/view.js";
import { fromBytes } from "../../tensor/create.js";
import { encodeElements } from "../../tensor/encoding.js";
import type { Tensor } from "../../tensor/tensor.js";
import { dtypeOfNumber } from "../file/data-types.js";
import type { Call } from "../trace/call.js";
import { checkHostSize, type Elements } from "../trace/static.js";
import { as, asMatrix, axisOf, demand } from "./common.js";
import { NUMBER, type Ops, op, required } from "./definition.js";

const ON_HOST = { isOnHost: true };

async function placesOfTrue(call: Call, x: Tensor): Promise<number[]> {
  return (await call.read(as(x, "bool"))).flatMap((flag, place) => (flag ? [place] : []));
}

/** NaN comes last. */
function compareRows(a: Elements, b: Elements): number {
  const place = a.findIndex((x, i) => x !== b[i] && !Object.is(x, b[i]));
  if (place < 0) return 0;
  return a[place] < b[place] || Number.isNaN(b[place]) ? -1 : 1;
}

/** Each axis's ends. */
type Box = readonly (readonly number[])[];

function overlap(a: Box, b: Box): number {
  const area = (box: Box): number => sizeOf(box.map(([start, end]) => Math.max(end - start, 0)));
  const shared = area(a.map(([start, end], i) => [Math.max(start, b[i][0]), Math.min(end, b[i][1])]));
  return shared > 0 ? Math.fround(shared / (area(a) + area(b) - shared)) : 0;
}

export const SELECTION_OPS: Ops = {
  BitCast: op(
    1,
    { to: required(NUMBER) },
    async (call, { to }) => {
      const [x, dtype] = [call.input(0), dtypeOfNumber(to)];
      demand(DTYPES[dtype].bytes === DTYPES[x.dtype].bytes, "the two types must have one width");
      return fromBytes(encodeElements("BitCast", await call.read(x), x.dtype), {
        dtype,
        shape: x.shape,
        device: x.device,
      });
    },
    ON_HOST,
  ),
  Compress: op(
    2,
    { axis: NUMBER },
    async (call, { axis }) => {
      const [x, places] = [call.input(0), call.constant(await placesOfTrue(call, call.input(1)))];
      return axis === undefined ? x.reshape([sizeOf(x.shape)]).gather(places) : x.gather(places, axis);
    },
    ON_HOST,
  ),
  NonMaxSuppression: op(
    5,
    { center_point_box: 0 },
    async (call, { center_point_box }) => {
      const [batch, classes, count] = call.type(1).shape;
      demand(String(call.type(0).shape) === String([batch, count, 4]), "its boxes do not fit its scores");
      const [most, mostOverlap, leastScore] = [
        await call.number(2, 0),
        await call.number(3, 0),
        await call.number(4, -Infinity),
      ];
      const corners = (await call.read(call.input(0))) as number[];
      const scores = (await call.read(call.input(1))) as number[];
      const boxAt = (at: number): Box =>
        [0, 1].map((i) => {
          const [a, b] = [corners[4 * at + i], corners[4 * at + i + 2]];
          return center_point_box ? [a - b / 2, a + b / 2] : [Math.min(a, b), Math.max(a, b)];
        });
      const chosen: number[] = [];
      for (let row = 0; row < batch * classes && count > 0; row++) {
        const [image, own] = [Math.floor(row / classes), scores.slice(row * count, (row + 1) * count)];
        const kept: Box[] = [];
        for (const index of [...own.keys()]
          .filter((i) => own[i] > leastScore)
          .sort((a, b) => own[b] - own[a])) {
          const box = boxAt(image * count + index);
          if (kept.length >= most || kept.some((other) => overlap(box, other) > mostOverlap)) continue;
          kept.push(box);
          chosen.push(image, row % classes, index);
        }
      }
      return call.constant(chosen, [chosen.length / 3, 3], "i64");
    },
    ON_HOST,
  ),
  NonZero: op(
    1,
    {},
    async (call) => {
      const places = await placesOfTrue(call, call.input(0));
      const { shape, strides } = contiguousView(call.type(0).shape);
      const indices = shape.flatMap((length, axis) =>
        places.map((place) => Math.floor(place / strides[axis]) % length),
      );
      return call.constant(indices, [shape.length, places.length], "i64");
    },
    ON_HOST,
  ),
  Unique: op(
    1,
    { axis: NUMBER, sorted: 1 },
    async (call, { axis: given, sorted }) => {
      const x = given === undefined ? call.input(0).reshape([sizeOf(call.type(0).shape)]) : call.input(0);
      const axis = axisOf(x, given ?? 0);
      const slices = asMatrix(x.permute([axis, ...[...x.shape.keys()].toSpliced(axis, 1)]), 1);
      const [[count, width], elements] = [slices.shape, await call.read(slices)];
      const rows = Array.from({ length: checkHostSize(count) }, (_, i) =>
        elements.slice(i * width, (i + 1) * width),
      );
      const groups: number[][] = [];
      for (const i of [...rows.keys()].sort((a, b) => compareRows(rows[a], rows[b]))) {
        const last = groups.at(-1);
        if (last && compareRows(rows[last[0]], rows[i]) === 0) last.push(i);
        else groups.push([i]);
      }
      if (!sorted) groups.sort(([a], [b]) => a - b);
      const inverse = new Array<number>(count);
      for (const [place, group] of groups.entries()) for (const i of group) inverse[i] = place;
      const lists = [groups.map(([first]) => first), inverse, groups.map(({ length }) => length)];
      return [
        x.gather(call.constant(lists[0]), axis),
        ...lists.map((list) => call.constant(list, [list.length], "i64")),
      ];
    },
    ON_HOST,
  ),
};
