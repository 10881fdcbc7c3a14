import { expect } from "chai";
import { broadcastView, permuteView } from "#lib/ir/view.js";
import { encoded, expectClose, largestOf, noise, onEachBackend } from "./card.js";
import { elementsOf, matmulKernel, plus, viewed, whole } from "./kernels.js";

/** A `[...batch, rows, columns]` view of a buffer that may be stored transposed, or lack the batch. */
function matrices(slot, dtype, shape, { transposed = false, shared = false } = {}) {
  const own = shared ? shape.slice(-2) : shape;
  const swapped = (values) => (transposed ? [...values.slice(0, -2), ...values.slice(-2).reverse()] : values);
  const order = swapped([...own.keys()]);
  return viewed(whole(slot, dtype, swapped(own)), (view) => broadcastView(permuteView(view, order), shape));
}

function product(left, right, [rows, depth, columns], times = (a, b) => a * b) {
  return Array.from({ length: (left.length / depth) * columns }, (_, at) => {
    const [row, column] = [Math.floor(at / columns), at % columns];
    const matrix = Math.floor(row / rows) * depth * columns;
    let sum = 0;
    for (let k = 0; k < depth; k++) sum += times(left[row * depth + k], right[matrix + k * columns + column]);
    return sum;
  });
}

function factorsOf({ batch = [], sizes: [rows, depth, columns], left, right }, leftType, rightType) {
  return [
    matrices(0, leftType, [...batch, rows, depth], left),
    matrices(1, rightType, [...batch, depth, columns], right),
  ];
}

onEachBackend("Matmul", (card) => {
  const cases = {
    "ragged on every axis": { sizes: [37, 45, 70] },
    "one element": { sizes: [1, 1, 1] },
    "one row by stored weights": { sizes: [1, 200, 500], right: { transposed: true } },
    "a transposed left operand": { sizes: [40, 70, 33], left: { transposed: true } },
    "a batch": { batch: [2, 3], sizes: [33, 40, 65] },
    "a batch that shares weights": {
      batch: [5],
      sizes: [3, 40, 65],
      right: { shared: true, transposed: true },
    },
    "several panels deep": { sizes: [40, 2100, 70] },
    "a deep, transposed left operand, which is packed first": {
      batch: [2],
      sizes: [20, 600, 40],
      left: { transposed: true, shared: true },
      launches: 2,
    },
    "over the whole grid": { sizes: [290, 100, 390] },
  };
  for (const [name, problem] of Object.entries(cases)) {
    it(`multiplies f32 by bf16 and adds a bias: ${name}`, async () => {
      const [a, b] = factorsOf(problem, "f32", "bf16");
      const [left, right, bias] = [
        noise(a.buffer.shape, 1),
        noise(b.buffer.shape, 2),
        noise(problem.sizes.slice(2), 3),
      ];
      const bare = matmulKernel(a, b);
      const biases = viewed(whole(2, "f32", [bias.length]), (view) => broadcastView(view, bare.shape));
      const kernel = { ...plus(bare, biases), output: { ...bare.output, slot: 3 } };
      const { launches } = card.backend.stats();
      const actual = await card.run(kernel, [left, encoded(right, "bf16"), bias]);
      expect(card.backend.stats().launches - launches).to.equal(problem.launches ?? 1);
      const wanted = product(elementsOf(left, a.view), elementsOf(right, b.view), problem.sizes);
      const tolerance = 2e-3 * largestOf(wanted);
      expectClose(
        actual,
        wanted.map((sum, at) => sum + bias[at % bias.length]),
        () => tolerance,
      );
    });
  }

  it("sums blocks of uneven sub-blocks from several panels", async () => {
    const { rows: down, columns: across } = card.driver.info.grid;
    const [rows, depth, columns] = [96 * down - 40, 750, 96 * across - 5];
    const [a, b] = factorsOf({ sizes: [rows, depth, columns], right: { transposed: true } }, "bf16", "bf16");
    // Sums of small whole numbers are exact.
    const [left, right] = [rows, columns].map((length) =>
      Float32Array.from({ length: length * depth }, (_, at) => ((at * at + length) % 1009) % 5),
    );
    const actual = await card.run(matmulKernel(a, b, "low"), [encoded(left, "bf16"), encoded(right, "bf16")]);
    for (let row = 0; row < rows; row += 31) {
      for (let column = 0; column < columns; column += 29) {
        let sum = 0;
        for (let k = 0; k < depth; k++) sum += left[row * depth + k] * right[column * depth + k];
        expect(actual[row * columns + column], `[${row}, ${column}]`).to.equal(sum);
      }
    }
  });

  for (const transposed of [false, true]) {
    it(`is true f32 at the highest precision${transposed ? ", with stored weights" : ""}`, async () => {
      const problem = { batch: [2], sizes: [5, 70, 37], right: { transposed } };
      const [a, b] = factorsOf(problem, "f32", "f32");
      const [left, right] = [noise(a.buffer.shape, 1), noise(b.buffer.shape, 2)];
      const actual = await card.run(matmulKernel(a, b, "highest"), [left, right]);
      const terms = [left, elementsOf(right, b.view), problem.sizes];
      const sizes = product(...terms, (x, y) => Math.abs(x * y));
      expectClose(actual, product(...terms), (at) => 70 * 2 ** -22 * sizes[at]);
    });
  }

  for (const precision of ["high", "medium", "low"]) {
    for (const types of [
      ["f32", "f32"],
      ["f32", "bf16"],
      ["bf16", "bf16"],
    ]) {
      it(`errs about as much as it reports, or less, for ${types.join(" by ")} at ${precision} precision`, async function () {
        const sizes = [64, 512, 64];
        const factors = factorsOf({ sizes }, ...types);
        const values = factors.map(({ buffer }, at) => noise(buffer.shape, at + 1));
        const kernel = matmulKernel(...factors, precision);
        const actual = await card.run(
          kernel,
          values.map((matrix, at) => encoded(matrix, types[at])),
        );
        const wanted = product(...values, sizes);
        const error = largestOf(wanted.map((sum, at) => sum - actual[at])) / largestOf(wanted);
        this.test.title += `: ${error.toExponential(1)}`;
        const [, reported] = /off by about (\S+) of/.exec(card.backend.describe(kernel).notes[0]);
        expect(error).to.be.below(1.25 * Number(reported));
      });
    }
  }
});
