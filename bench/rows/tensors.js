// Single ops and chains in f32, each written once for every library.
import { sizeOf } from "../../dist/ir/shape.js";
import { jaxJs } from "../contenders/jax.js";
import { onnxruntime } from "../contenders/onnxruntime.js";
import { tenstile } from "../contenders/tenstile.js";

/**
 * @import { Contender, Row, Settings } from "../measure.js"
 * @typedef {{ shape: number[], data: Float32Array | BigInt64Array }} Operand
 *
 * @typedef {object} Work
 * @property {Operand} input
 * @property {Record<string, Operand>} weights
 * @property {number[]} outputShape
 * @property {(index: number) => number} expected One element of the output, in f64.
 * @property {boolean} [timesUpload] Whether each call starts from a JavaScript array.
 * @property {Function} tenstile Takes the input and the weights.
 * @property {Function} [jax] Takes the library, the input and the weights.
 * @property {[op: string, inputs: string[], output: string | string[], attributes?: object][]} [onnx] Nodes that lead from "x" to "y".
 * @property {Record<string, Operand>} [constants] For those nodes.
 */

const MEBI = 2 ** 20;
const SAMPLES = 1000;
const EPSILON = 1e-5;

let seed = 1;

/** @type {(shape: number[], reach: number) => Operand} */
export function random(shape, reach) {
  const data = new Float32Array(sizeOf(shape));
  for (let i = 0; i < data.length; i++) {
    seed = (Math.imul(seed, 1664525) + 1013904223) | 0;
    data[i] = (seed / 2 ** 31) * reach;
  }
  return { shape, data };
}

/** @type {(values: Float32Array, term: (x: number, index: number) => number) => number} */
const sumOf = (values, term) => values.reduce((sum, x, index) => sum + term(x, index), 0);

/** @type {(operand: Operand, row: number) => Float32Array} */
export const rowOf = ({ shape, data }, row) => data.subarray(row * shape[1], (row + 1) * shape[1]);

/** @type {(operand: Operand, column: number) => Float32Array} */
const columnOf = ({ shape, data }, column) =>
  Float32Array.from({ length: shape[0] }, (_, row) => data[row * shape[1] + column]);

/** @type {(length: number, formula: (x: number) => number) => Partial<Work>} */
function elementwise(length, formula) {
  const input = random([length], 8);
  return { input, weights: {}, outputShape: [length], expected: (i) => formula(input.data[i]) };
}

/** @type {(length: number) => Work} */
const chain = (length) => ({
  ...elementwise(length, (x) => Math.log(Math.abs(x) + 1) / (1 + Math.exp(-x))),
  tenstile: (x) => x.neg().mul(Math.LOG2E).exp2().add(1).reciprocal().mul(x.abs().add(1).log()),
  jax: ({ numpy: np }, x) =>
    np.reciprocal(np.exp2(x.ref.neg().mul(Math.LOG2E)).add(1)).mul(np.log(np.abs(x).add(1))),
  // ONNX has no exp2, so this is given the first factor as the single op that it amounts to.
  onnx: [
    ["Sigmoid", ["x"], "gate"],
    ["Abs", ["x"], "size"],
    ["Add", ["size", "one"], "shifted"],
    ["Log", ["shifted"], "logarithm"],
    ["Mul", ["gate", "logarithm"], "y"],
  ],
  constants: { one: { shape: [], data: Float32Array.of(1) } },
});

/** @type {(length: number) => Work} */
const exp = (length) => ({
  ...elementwise(length, Math.exp),
  tenstile: (x) => x.exp(),
  jax: ({ numpy }, x) => numpy.exp(x),
  onnx: [["Exp", ["x"], "y"]],
});

/** @type {(rows: number, columns: number, axis?: number) => Work} */
function softmax(rows, columns, axis = 1) {
  const input = random([rows, columns], 8);
  const lineAt = (i) => (axis === 1 ? rowOf(input, Math.floor(i / columns)) : columnOf(input, i % columns));
  return {
    input,
    weights: {},
    outputShape: input.shape,
    expected: (i) => Math.exp(input.data[i]) / sumOf(lineAt(i), Math.exp),
    tenstile: (x) => x.softmax(axis),
    jax: ({ nn }, x) => nn.softmax(x, axis),
    onnx: [["Softmax", ["x"], "y", { axis }]],
  };
}

/** @type {(rows: number, columns: number) => Work} */
function maxOfColumns(rows, columns) {
  const input = random([rows, columns], 8);
  return {
    input,
    weights: {},
    outputShape: [1, columns],
    expected: (i) => Math.max(...columnOf(input, i)),
    tenstile: (x) => x.max(0),
    onnx: [["ReduceMax", ["x"], "y", { axes: [0] }]],
  };
}

/** @type {(rows: number, columns: number) => Work} */
function transpose(rows, columns) {
  const input = random([rows, columns], 8);
  return {
    input,
    weights: {},
    outputShape: [columns, rows],
    expected: (i) => input.data[(i % rows) * columns + Math.floor(i / rows)],
    tenstile: (x) => x.transpose(),
    onnx: [["Transpose", ["x"], "y"]],
  };
}

/** @type {(rows: number, columns: number) => Work} */
function layerNorm(rows, columns) {
  const input = random([rows, columns], 8);
  const weights = { weight: random([columns], 1), bias: random([columns], 1) };
  function expected(i) {
    const row = rowOf(input, Math.floor(i / columns));
    const mean = sumOf(row, (x) => x) / columns;
    const deviation = Math.sqrt(sumOf(row, (x) => (x - mean) ** 2) / columns + EPSILON);
    return (
      ((input.data[i] - mean) / deviation) * weights.weight.data[i % columns] + weights.bias.data[i % columns]
    );
  }
  return {
    input,
    weights,
    outputShape: input.shape,
    expected,
    tenstile: (x, weight, bias) => x.layerNorm({ weight, bias, epsilon: EPSILON }),
    jax: ({ nn }, x, weight, bias) => nn.standardize(x, -1, { epsilon: EPSILON }).mul(weight).add(bias),
    onnx: [["LayerNormalization", ["x", "weight", "bias"], "y"]],
  };
}

/**
 * The weights are stored a row for each output, as in Hugging Face's files.
 * @type {(rows: number, depth: number, columns: number) => Work}
 */
function matmul(rows, depth, columns) {
  const [input, weight] = [random([rows, depth], 1), random([columns, depth], 1)];
  return {
    input,
    weights: { weight },
    outputShape: [rows, columns],
    expected: (i) =>
      sumOf(rowOf(input, Math.floor(i / columns)), (x, k) => x * weight.data[(i % columns) * depth + k]),
    tenstile: (x, w) => x.matmul(w.transpose()),
    jax: ({ numpy }, x, w) => numpy.matmul(x, w.transpose()),
    onnx: [
      ["Transpose", ["weight"], "transposed"],
      ["MatMul", ["x", "transposed"], "y"],
    ],
  };
}

/** @type {(side: number) => Work} */
function tilize(side) {
  const input = random([side, side], 8);
  function expected(i) {
    const [tile, face] = [i >> 10, (i >> 8) & 3];
    const row = Math.floor(tile / (side / 32)) * 32 + (face >> 1) * 16 + ((i >> 4) & 15);
    return input.data[row * side + (tile % (side / 32)) * 32 + (face & 1) * 16 + (i & 15)];
  }
  return { input, weights: {}, outputShape: input.shape, expected, tenstile: (x) => x.tilize() };
}

/**
 * Compares a sample with f64, then spoils the result, so that an element left unwritten shows the next time.
 * @type {(length: number, expected: (index: number) => number, tolerance: number) => (result: Float32Array) => void}
 */
function checker(length, expected, tolerance) {
  const places = Array.from({ length: SAMPLES }, (_, i) => Math.round((i * (length - 1)) / (SAMPLES - 1)));
  const values = places.map(expected);
  const typical = values.reduce((sum, x) => sum + Math.abs(x), 0) / SAMPLES;
  return (result) => {
    if (result.length !== length || result.includes(NaN)) throw new Error("Elements are missing");
    for (const [i, place] of places.entries()) {
      if (Math.abs(result[place] - values[i]) <= tolerance * (Math.abs(values[i]) + typical)) continue;
      throw new Error(`Element ${place} is ${result[place]}, not ${values[i]}`);
    }
    result.fill(NaN);
  };
}

/** @type {(work: Work) => Contender} */
function plainCopy({ input: { data } }) {
  const output = new Float32Array(data.length);
  function run() {
    output.set(data);
    return output;
  }
  return { name: "copy", run, check: checker(data.length, (i) => data[i], 0) };
}

/** @type {(entrants: Function[]) => (name: string, build: (scale: number) => Work) => Row} */
const rowWith = (entrants) => (name, build) => ({
  name,
  async prepare(settings) {
    const work = build(settings.scale);
    const contenders = [];
    for (const enter of [tenstile, ...entrants]) contenders.push(await enter(work, settings));
    // A card's matrix unit is good to about 1e-3 of its largest output.
    const tolerance = settings.device === "cpu" ? 2e-5 : 1e-2;
    return {
      contenders: contenders.flat(),
      check: checker(sizeOf(work.outputShape), work.expected, tolerance),
    };
  },
});

const besidePeers = rowWith([onnxruntime, jaxJs]);
export const besideOnnxruntime = rowWith([onnxruntime]);
const besideCopy = rowWith([plainCopy]);
const alone = rowWith([]);

export const TENSOR_ROWS = [
  besidePeers("chain, 16M", () => chain(16 * MEBI)),
  besidePeers("exp, 16M", () => exp(16 * MEBI)),
  besidePeers("softmax, 4096x1024", () => softmax(4096, 1024)),
  besidePeers("layer norm, 4096x768", () => layerNorm(4096, 768)),
  besidePeers("matmul, 1024x1024x1024", () => matmul(1024, 1024, 1024)),
  besidePeers("matmul, 128x384x1536", () => matmul(128, 384, 1536)),
  besidePeers("matmul, 1x768x3072", () => matmul(1, 768, 3072)),
  besidePeers("chain, 1024, call to result", () => ({ ...chain(1024), timesUpload: true })),
];

export const AWKWARD_ROWS = [
  besideOnnxruntime("transpose, 2048x2048", () => transpose(2048, 2048)),
  besideOnnxruntime("transpose, 3x400000", () => transpose(3, 400_000)),
  besideOnnxruntime("max of columns, 4096x1024", () => maxOfColumns(4096, 1024)),
  besideOnnxruntime("softmax of columns, 1024x4096", () => softmax(1024, 4096, 0)),
  besideOnnxruntime("softmax, 400000x10", () => softmax(400_000, 10)),
];

export const COPY_ROWS = [
  besideCopy("exp, 64 MiB", () => exp(16 * MEBI)),
  besideCopy("tilize, 64 MiB", () => tilize(4096)),
];

export const SCALING_ROWS = [
  alone("chain, from 8M", (scale) => chain(8 * MEBI * scale)),
  alone("softmax, from 8192x1024", (scale) => softmax(8192 * scale, 1024)),
  alone("matmul, from 1024x1024x1024", (scale) => matmul(1024 * scale, 1024, 1024)),
];
