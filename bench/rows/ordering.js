// topK, sort and cumsum in f32.
import { besideOnnxruntime, random, rowOf } from "./tensors.js";

/** @import { Work } from "./tensors.js" */

/** @type {(value: number, shape: number[]) => import("./tensors.js").Operand} */
const integer = (value, shape) => ({ shape, data: BigInt64Array.of(BigInt(value)) });

/**
 * ONNX has no other sort than TopK.
 * @type {(rows: number, length: number, count: number, isDescending: boolean) => Partial<Work>}
 */
function ordered(rows, length, count, isDescending) {
  const input = random([rows, length], 8);
  const sorted = Array.from({ length: rows }, (_, row) => rowOf(input, row).toSorted());
  return {
    input,
    weights: {},
    outputShape: [rows, count],
    expected: (i) => sorted[Math.floor(i / count)].at(isDescending ? -1 - (i % count) : i % count),
    onnx: [["TopK", ["x", "k"], ["y", "indices"], { largest: Number(isDescending) }]],
    constants: { k: integer(count, [1]) },
  };
}

/**
 * Both libraries find the indices too, and neither hands them over.
 * @type {(rows: number, length: number, k: number) => Work}
 */
const topK = (rows, length, k) => ({
  ...ordered(rows, length, k, true),
  tenstile(x) {
    const { values, indices } = x.topK(k);
    indices.dispose();
    return values;
  },
});

/** @type {(rows: number, length: number) => Work} */
const sort = (rows, length) => ({ ...ordered(rows, length, length, false), tenstile: (x) => x.sort() });

/** @type {(rows: number, columns: number, axis: number) => Work} */
function cumsum(rows, columns, axis) {
  const input = random([rows, columns], 8);
  // Small whole numbers, whose totals are exact even for a library that sums in f32.
  input.data = input.data.map(Math.round);
  const totals = Float64Array.from(input.data);
  const step = axis === 0 ? columns : 1;
  for (let i = step; i < totals.length; i++) if (axis === 0 || i % columns > 0) totals[i] += totals[i - step];
  return {
    input,
    weights: {},
    outputShape: input.shape,
    expected: (i) => totals[i],
    tenstile: (x) => x.cumsum(axis),
    onnx: [["CumSum", ["x", "axis"], "y"]],
    constants: { axis: integer(axis, []) },
  };
}

export const ORDERING_ROWS = [
  besideOnnxruntime("topK, 50 of 128000", () => topK(1, 128_000, 50)),
  besideOnnxruntime("topK, 5 of each of 4096x1000", () => topK(4096, 1000, 5)),
  besideOnnxruntime("topK, 8 of each of 16384x64", () => topK(16_384, 64, 8)),
  besideOnnxruntime("sort, 128000", () => sort(1, 128_000)),
  besideOnnxruntime("sort, 1024x1000", () => sort(1024, 1000)),
  besideOnnxruntime("sort, 32768x16", () => sort(32_768, 16)),
  besideOnnxruntime("cumsum, 128000", () => cumsum(1, 128_000, 1)),
  besideOnnxruntime("cumsum, 4096x1024", () => cumsum(4096, 1024, 1)),
  besideOnnxruntime("cumsum of columns, 4096x1024", () => cumsum(4096, 1024, 0)),
];
