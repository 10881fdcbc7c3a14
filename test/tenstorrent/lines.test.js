import { sizeOf } from "#lib/ir/shape.js";
import { broadcastView, contiguousView } from "#lib/ir/view.js";
import { expectClose, noise, onEachBackend } from "./card.js";
import { coordinatesOf, normalizeKernel, offsetIn, reduceKernel } from "./kernels.js";

const sum = (line) => line.reduce((total, value) => total + value, 0);
const largest = (line) => line.reduce((most, value) => Math.max(most, value));
const variance = (line) => {
  const mean = sum(line) / line.length;
  return sum(line.map((value) => (value - mean) ** 2)) / line.length;
};

/** Each way that a line can lie in its tiles, with ragged edges; one that is longer than a chunk; and lone rows. */
const GEOMETRIES = [
  [[37, 70], [1]],
  [[70, 37], [0]],
  [
    [3, 37, 45],
    [1, 2],
  ],
  [[5, 20, 33], [0]],
  [
    [3, 2, 17, 40],
    [0, 3],
  ],
  [[2, 1100], [1]],
  [[45], [0]],
  [[2, 1, 1120], [2]],
];

/** On one core, split over a crew with a ragged last part, several lines to a core, and parts that are longer than L1. */
const ROWS = [[37, 30], [45], [20, 1100], [2, 1, 1120], [140, 3, 40], [1, 100_003]].map((shape) => [
  shape,
  [shape.length - 1],
]);

/** The indices of each line's elements. */
function linesOf(shape, axes) {
  const kept = shape.map((length, axis) => (axes.includes(axis) ? 1 : length));
  const lines = Array.from({ length: sizeOf(kept) }, () => []);
  const toLine = broadcastView(contiguousView(kept), shape);
  for (const [index, at] of [...coordinatesOf(shape)].entries()) lines[offsetIn(toLine, at)].push(index);
  return lines;
}

onEachBackend("Folding lines", (card) => {
  async function checkReduction(op, dtype, valuesFor, fold, tolerance = () => 0) {
    for (const [shape, axes] of GEOMETRIES) {
      const values = valuesFor(shape);
      const lines = linesOf(shape, axes).map((line) => line.map((index) => values[index]));
      const actual = await card.run(reduceKernel(op, dtype, shape, axes), [values]);
      expectClose(actual, lines.map(fold), (at) => tolerance(lines[at]));
    }
  }

  it("sums f32 within the bound", () =>
    checkReduction(
      "sum",
      "f32",
      noise,
      sum,
      (line) => Math.max(line.length, 16) * 2 ** -22 * sum(line.map(Math.abs)),
    ));

  it("finds a variance beside a mean that is a million times its deviation", () => {
    const offset = (shape) => noise(shape).map((value) => value + 1e6);
    return checkReduction("var", "f32", offset, variance, (line) => 1e-5 * variance(line));
  });

  it("finds the first of equal maxima, and lets NaN win", () => {
    const tied = (shape) => noise(shape).map((value) => (value > 3.3 ? Number.NaN : Math.round(value) - 10));
    return checkReduction("argmax", "f32", tied, (line) =>
      line.findIndex(Object.is.bind(null, largest(line))),
    );
  });

  it("wraps a product of integers", () => {
    const odd = (shape) => Int32Array.from(noise(shape), (value) => (value * 1e8) | 1);
    return checkReduction("prod", "i32", odd, (line) =>
      line.reduce((product, value) => Math.imul(product, value)),
    );
  });

  async function checkNormalization(op, geometries, valuesFor, normalize, tolerance) {
    for (const [shape, [axis]] of geometries) {
      const [values, wanted] = [valuesFor(shape), []];
      for (const line of linesOf(shape, [axis])) {
        for (const [at, value] of normalize(line.map((index) => values[index])).entries())
          wanted[line[at]] = value;
      }
      const actual = await card.run(normalizeKernel(op, shape, axis), [values]);
      expectClose(actual, wanted, (at) => tolerance(wanted[at]));
    }
  }

  it("takes a softmax of large logits, of -Infinity, and of a line that is longer than L1", () => {
    const logits = (shape) =>
      noise(shape).map((value, at) => (value < -1 || at < 70 ? -Infinity : 1000 + value));
    const softmax = (line) => {
      const most = largest(line);
      const weights = line.map((value) => Math.exp(value - most));
      const total = sum(weights);
      return weights.map((weight) => weight / total);
    };
    const geometries = [...GEOMETRIES.filter(([, axes]) => axes.length === 1), [[2, 12_000], [1]]];
    return checkNormalization("softmax", geometries, logits, softmax, (wanted) => 2e-6 * wanted);
  });

  it("takes a layer norm beside a large mean", () => {
    const layerNorm = (line) => {
      const [mean, deviation] = [sum(line) / line.length, Math.sqrt(variance(line) + 1e-5)];
      return line.map((value) => (value - mean) / deviation);
    };
    return checkNormalization(
      "layerNorm",
      ROWS,
      (shape) => noise(shape).map((value) => value + 1e4),
      layerNorm,
      () => 2e-6,
    );
  });

  it("takes an RMS norm of rows whose parts differ in scale", () => {
    const rmsNorm = (line) => {
      const root = Math.sqrt(sum(line.map((value) => value ** 2)) / line.length + 1e-5);
      return line.map((value) => value / root);
    };
    const growing = (shape) =>
      noise(shape).map((value, at) => value * 10 ** ((30 * (at % shape.at(-1))) / shape.at(-1)));
    return checkNormalization("rmsNorm", ROWS, growing, rmsNorm, (wanted) => 1e-6 * Math.abs(wanted) + 1e-37);
  });
});
