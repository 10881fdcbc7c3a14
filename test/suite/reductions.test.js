import { expect } from "chai";
import * as tt from "tenstile";
import { reference } from "tenstile/passes";
import { expectElements, expectReference, randomTensor } from "../support/compare.js";
import { counted, onEachDevice } from "../support/devices.js";

const SHAPES_AND_AXES = [
  [[], undefined],
  [[1], 0],
  [[70], 0],
  [[37, 45], 0],
  [[37, 45], 1],
  [[37, 45], undefined],
  [[37, 45], []],
  [
    [3, 33, 5],
    [0, 2],
  ],
  [[3, 33, 5], 0],
  [
    [2, 1, 2, 1, 2, 2, 3, 5],
    [1, 4, 6],
  ],
  [[0, 5], 1],
];

onEachDevice("reductions", (on) => {
  const random = (shape, options) => randomTensor(shape, { device: on.device, ...options });
  async function expectOneLaunch(y, bound) {
    const { launches, cpuFallbacks } = await counted(on.device, () => expectReference(y, bound));
    expect([launches, cpuFallbacks]).to.deep.equal([1, 0]);
  }

  for (const op of ["sum", "mean", "max", "min", "prod", "argmax", "var", "std"]) {
    it(`${op} over any axes`, async () => {
      for (const [shape, axes] of SHAPES_AND_AXES) {
        const x = random(shape, op === "prod" ? { low: 0.9, high: 1.1 } : { low: 1, high: 3 });
        const ulps = { max: 0, min: 0, prod: 100 }[op] ?? 16;
        await expectReference(x[op](axes, { keepDims: shape.length === 3 }), { ulps });
      }
    });
  }

  it("sums a long row within max(K, 16) * 2^-22 of the sum of magnitudes, and in fact far closer", async () => {
    const x = random([2, 20000]);
    const magnitudes = await reference(x.abs().sum(1));
    await expectReference(x.sum(1), { absolute: magnitudes.map((total) => 16 * 2 ** -22 * total) });
  });

  it("sums bf16 in f32", async () => {
    await expectElements(
      tt.tensor(new Array(4096).fill(1), { dtype: "bf16", device: on.device }).sum(),
      [4096],
    );
  });

  it("keeps var and std stable when the mean is large", async () => {
    const x = random([3, 500], { low: 1e6, high: 1e6 + 10 });
    for (const y of [x.var(1), x.std(undefined, { correction: 1 })]) await expectReference(y, { ulps: 32 });
  });

  it("reduces integers and bools", async () => {
    const x = random([5, 70], { dtype: "i32", low: -(2 ** 31), high: 2 ** 31 });
    for (const y of [
      x.floorDivide(64).sum(1),
      x.remainder(64).prod(0),
      x.max(),
      x.cast("u32").min(1),
      x.argmax(1),
      x.greater(0).sum(),
      x.less(0).max(0),
    ]) {
      await expectReference(y);
    }
  });

  it("fuses the elementwise work before and after it", async () => {
    const [x, row] = [random([37, 45]), random([45], { seed: 2 })];
    await expectOneLaunch(
      x
        .sub(row)
        .exp()
        .sum(1)
        .add(random([37], { low: 1, high: 2 }))
        .log(),
      { ulps: 8 },
    );
  });

  for (const op of ["softmax", "logSoftmax", "layerNorm", "rmsNorm"]) {
    it(`${op} is one launch, even for a row too long for L1`, async () => {
      // With fewer rows, a card would spread a softmax over several.
      for (const shape of [[1], [3, 37, 45], [9, 2, 7000]]) {
        await expectOneLaunch(random(shape, { low: -4, high: 4 })[op](), {
          ulps: 16,
          absolute: op === "softmax" ? 0 : 1e-6,
        });
      }
    });
  }

  it("takes softmax along another axis, in bf16, and with -Infinity", async () => {
    await expectReference(random([37, 5, 3]).softmax(0), { ulps: 16 });
    await expectReference(random([5, 70], { dtype: "bf16" }).softmax(), { ulps: 1 });
    const masked = tt.tensor(
      [
        [0, -Infinity, 0],
        [-Infinity, -Infinity, -Infinity],
      ],
      { device: on.device },
    );
    await expectElements(masked.softmax(), [0.5, 0, 0.5, NaN, NaN, NaN]);
  });

  it("fuses a residual before layerNorm, and its weight and bias after", async () => {
    const [x, residual, weight, bias] = [[37, 70], [37, 70], [70], [70]].map((shape, seed) =>
      random(shape, { seed }),
    );
    await expectOneLaunch(x.add(residual).layerNorm({ weight, bias, epsilon: 1e-12 }), { absolute: 2e-6 });
  });

  it("keeps layerNorm stable when the mean is large", async () => {
    await expectReference(random([3, 500], { low: 1e4, high: 1e4 + 10 }).layerNorm(), { absolute: 1e-5 });
  });
});
