// Cases that other tensor libraries have got wrong. The right values are C99's and NumPy's.
import { expect } from "chai";
import * as tt from "tenstile";
import { expectElements, expectThrow } from "../support/compare.js";
import { onEachDevice } from "../support/devices.js";

const ROWS = [
  ["a zero base", "pow", [0, 0, 0], [0.0001, 0.01, 0.5], [0, 0, 0]],
  ["a negative base", "pow", [-2, -2, -2, -2], [0.5, 2, 3, -1], [NaN, 4, -8, -0.5]],
  ["the corners of pow", "pow", [1, -1], [NaN, Infinity], [1, 1]],
  ["outside the domain", "log", [-0.25, 0], [NaN, -Infinity]],
  ["overflow in the middle", "hypot", [1e25, 3e-25], [0, 4e-25], [1e25, 5e-25]],
  ["quadrants", "atan2", [Infinity, 1e38], [0, 2e38], [1.5707964, 0.4636476]],
  ["the zero rule", "xlogy", [0, 0, 0], [0, -1, NaN], [0, 0, 0]],
  ["cancellation near 0", "expm1", [1e-10], [1e-10]],
  ["cancellation near 0", "log1p", [1e-10], [1e-10]],
  ["a large argument", "sin", [1e6], [-0.3499935]],
  ["a large argument", "tanh", [1000], [1]],
];

onEachDevice("known faults", (on) => {
  const tensor = (values, options) => tt.tensor(values, { device: on.device, ...options });
  const filled = (shape, value) =>
    tensor(new Float32Array(shape.reduce((a, b) => a * b)).fill(value), { shape });

  for (const [kind, op, ...columns] of ROWS) {
    it(`${op}: ${kind}`, async () => {
      const operands = columns.slice(0, -1).map((values) => tensor(values));
      await expectElements(tt[op](...operands), columns.at(-1), { ulps: 2 });
    });
  }

  it("leaves padding out of a reduction", async () => {
    await expectElements(filled([1, 2, 3, 4], -1).max(-1), [-1, -1, -1, -1, -1, -1]);
  });

  it("leaves out padding that fusion has made dirty", async () => {
    await expectElements(filled([1, 33], 0).exp().sum(), [33]);
    await expectElements(tt.zeros([1, 33], { device: on.device }).exp().sum(), [33]);
  });

  it("keeps the bits through the layout", async () => {
    const x = await filled([64, 128], 1.9908e-5).eval();
    expect(await x.data()).to.deep.equal(new Float32Array(64 * 128).fill(1.9908e-5));
  });

  it("keeps f32 in a broadcast", async () => {
    await expectElements(filled([1, 1], 1e6).add(filled([32, 32], 1)), new Array(1024).fill(1000001));
  });

  it("divides by a tensor of rank 0", async () => {
    const x = tensor([
      [2, 4],
      [6, 8],
    ]);
    for (const two of [tensor(2), await tensor(2).eval()]) {
      expect(await x.div(two).toArray()).to.deep.equal([
        [1, 2],
        [3, 4],
      ]);
    }
  });

  it("reduces an empty axis", async () => {
    const empty = tensor([]);
    await expectElements(empty.sum(), [0]);
    await expectElements(empty.prod(), [1]);
    await expectElements(empty.mean(), [NaN]);
    expectThrow(() => empty.max(), "INVALID_SHAPE", /max: shape \[0\] has no elements/);
  });

  it("has no cancellation in a variance", async () => {
    await expectElements(tensor([10000, 10001, 10002]).var(0, { correction: 1 }), [1], { ulps: 2 });
  });

  it("takes large logits", async () => {
    await expectElements(tensor([1000, 1001]).softmax(), [0.268941, 0.731059], { absolute: 1e-6 });
  });
});
