// Fourier transforms, as products with a matrix, and their windows.

import type { Tensor } from "../../tensor/tensor.js";
import { placeWindows, stacked } from "../../tensor/windows.js";
import { dtypeOfNumber } from "../file/data-types.js";
import type { Call } from "../trace/call.js";
import { as, asFloat, axisOf, demand } from "./common.js";
import { type Attributes, NUMBER, type Op, type Ops, op } from "./definition.js";
import { padAxis } from "./movement.js";

/** `x` is `[..., samples, parts]`, with one part if it is real. A one-sided inverse gives a real signal. */
function transformed(call: Call, x: Tensor, length: number, isInverse: boolean, isOneSided: boolean): Tensor {
  const half = Math.floor(length / 2) + 1;
  const [samples, results] = [
    isInverse && isOneSided ? half : length,
    !isInverse && isOneSided ? half : length,
  ];
  const [axis, parts] = [x.shape.length - 2, x.shape.at(-1) as number];
  const resultParts = isInverse && isOneSided ? 1 : 2;
  demand(length > 0 && (parts === 1 || parts === 2), "it needs samples of one part or two");
  // A long sum of large terms leaves more than a small result's worth of f32's rounding. A card has nothing wider.
  const dtype = call.device.name === "cpu" ? "f64" : asFloat(x).dtype;
  const width = results * resultParts;
  const matrix = call.table([samples * parts, width], dtype, (place) => {
    const [row, column] = [Math.floor(place / width), place % width];
    const [sample, result] = [Math.floor(row / parts), Math.floor(column / resultParts)];
    const turns = (((sample * result) % length) / length) * (isInverse ? 1 : -1);
    const isMirrored = isInverse && isOneSided && sample > 0 && 2 * sample < length;
    const gain = isInverse ? (isMirrored ? 2 : 1) / length : 1;
    // An imaginary part is a quarter of a turn ahead.
    return gain * Math.cos(2 * Math.PI * (turns + ((row % parts) - (column % resultParts)) / 4));
  });
  const rows = as(padAxis(call, x, axis, [0, samples - x.shape[axis]], 0), dtype);
  const leading = x.shape.slice(0, axis);
  return rows
    .reshape([...leading, samples * parts])
    .matmul(matrix)
    .reshape([...leading, results, resultParts]);
}

/** A sum of cosines with alternating signs. */
const cosineWindow = (
  attributes: Attributes,
  terms: (values: Record<string, number | undefined>, opset: number) => number[],
): Op =>
  op(1, { ...attributes, output_datatype: 1, periodic: 1 }, async (call, values) => {
    const length = await call.number(0);
    const period = values.periodic ? length : length - 1;
    return call
      .table([length], "f32", (i) =>
        terms(values, call.node.opset).reduce(
          (sum, term, k) => sum + (-1) ** k * term * Math.cos((2 * Math.PI * k * i) / period),
          0,
        ),
      )
      .cast(dtypeOfNumber(values.output_datatype));
  });

export const SIGNAL_OPS: Ops = {
  BlackmanWindow: cosineWindow({}, () => [0.42, 0.5, 0.08]),
  HammingWindow: cosineWindow({ alpha: NUMBER, beta: NUMBER }, ({ alpha, beta }, opset) =>
    opset < 29 ? [25 / 46, 21 / 46] : [alpha ?? 0.54, beta ?? 0.46],
  ),
  HannWindow: cosineWindow({}, () => [0.5, 0.5]),
  DFT: op(3, { axis: NUMBER, inverse: 0, onesided: 0 }, async (call, { axis: given, inverse, onesided }) => {
    const x = call.input(0);
    const axis = axisOf(x, given ?? (await call.number(2, call.node.opset < 20 ? 1 : -2)));
    const length = await call.number(1, inverse && onesided ? 2 * (x.shape[axis] - 1) : x.shape[axis]);
    const y = transformed(call, x.transpose(axis, -2), length, inverse !== 0, onesided !== 0);
    return as(y, x.dtype).transpose(axis, -2);
  }),
  STFT: op(4, { onesided: 1 }, async (call, { onesided }) => {
    const [signal, window] = [call.input(0), call.optional(2)];
    const x = signal.shape.length === 2 ? signal.unsqueeze(2) : signal;
    const [stride, size] = [await call.number(1), await call.number(3, window?.shape[0] ?? x.shape[1])];
    const windows = placeWindows({ axis: 1, length: x.shape[1], size, stride, dilation: 1, padding: [0, 0] });
    demand(stride > 0 && size > 0 && windows.count > 0, "its frames do not fit in the signal");
    const frames = stacked(x, windows, 0).permute([1, 2, 0, 3]);
    const y = transformed(
      call,
      window ? frames.mul(window.unsqueeze(1)) : frames,
      size,
      false,
      onesided !== 0,
    );
    return as(y, x.dtype);
  }),
};
