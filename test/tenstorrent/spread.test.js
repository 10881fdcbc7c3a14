import { expect } from "chai";
import * as tt from "tenstile";
import { expectReference, randomTensor } from "../support/compare.js";
import { onEachCard } from "../support/devices.js";

/** Along each kind of axis, in even parts and in padded ones. */
const LONG = [
  [[2, 8192], 1],
  [[3, 8201], 1],
  [[8201, 3], 0],
  [[8201], 0],
  [[2, 1, 8201], 2],
  [[263, 2, 3], 0],
  [[70, 2, 130], null],
];

const modelledSeconds = async (x) =>
  (await tt.explain(x)).kernels.reduce((sum, { model }) => sum + model.leastSeconds, 0);

onEachCard("A long reduction", (on) => {
  const random = (shape, options) => randomTensor(shape, { device: on.device, ...options });

  for (const [op, range, ulps] of [
    ["sum", { low: 1, high: 3 }, 8],
    ["mean", { low: 1, high: 3 }, 8],
    ["max", { low: -3, high: -1 }, 0],
    ["min", { low: 1, high: 3 }, 0],
  ]) {
    it(`gives the ${op} of its parts`, async () => {
      for (const [shape, axes] of LONG) {
        const y = random(shape, range)[op](axes);
        expect((await tt.explain(y)).kernels.length, `${shape}`).to.be.above(1);
        await expectReference(y, { ulps });
      }
    });
  }

  it("does not overflow between its parts", async () => {
    const of = (valueAt) => tt.tensor(Float32Array.from({ length: 2 ** 19 }, valueAt), { device: on.device });
    expect(
      await of(() => 2 ** 119)
        .mean()
        .toArray(),
    ).to.equal(2 ** 119);
    expect(
      await of((_, at) => (at < 2 ** 18 ? 2 : 0.5))
        .prod()
        .toArray(),
    ).to.equal(1);
    await expectReference(random([3, 8201], { low: 0.99, high: 1.01 }).prod(1), { ulps: 200 });
  });

  it("pads each dtype with its own extremes", async () => {
    const x = await random([1, 8201], { low: -100, high: -10 }).eval();
    for (const dtype of ["i32", "i8", "f8e4m3"]) {
      const y = await x.cast(dtype).eval();
      for (const result of [y.max(1), y.neg().min(1), y.argmax(1)])
        await expectReference(result, { ulps: 0 });
    }
    for (const result of [x.less(0).min(1), x.greater(0).max(1), x.greater(0).argmax(1)])
      await expectReference(result, { ulps: 0 });
  });

  it("stays one kernel where its input would be huge if it were stored", async () => {
    const row = random([16384]);
    expect((await tt.explain(row.reshape([-1, 1]).mul(row).sum())).kernels).to.have.length(1);
  });

  it("rounds bf16 once, with fused work on both sides", async () => {
    const x = await random([2, 8201], { dtype: "bf16", low: 1, high: 3 }).eval();
    await expectReference(x.sum(1), { ulps: 0.51 });
    await expectReference(x.mul(1.001).sum(1).sub(16384), { absolute: 0.51 });
  });

  it("finds the first largest of a row that ends inside a tile, and lets NaN win", async () => {
    for (const [fill, changes, winner] of [
      [-Infinity, {}, 0],
      [-1, { 8200: -0.5 }, 8200],
      [0, { 40: 1, 5000: 1 }, 40],
      [0, { 7: 9, 8199: NaN }, 8199],
    ]) {
      const row = tt.tensor(Object.assign(new Float32Array(8201).fill(fill), changes), {
        shape: [1, 8201],
        device: on.device,
      });
      expect(await row.argmax(-1).toArray()).to.deep.equal([winner]);
    }
  });

  it("finds the first largest of each of several rows, and of columns", async () => {
    const tied = await random([3, 8201], { low: -2000, high: 2000 }).round().eval();
    await expectReference(tied.argmax(1), { ulps: 0 });
    await expectReference((await tied.transpose().eval()).argmax(0), { ulps: 0 });
  });

  it("takes a softmax and its logarithm, of a row that one value rules too", async () => {
    const x = await random([3, 2100], { low: -8, high: 8 }).eval();
    await expectReference(x.softmax(), { ulps: 16 });
    await expectReference(x.logSoftmax(), { ulps: 4 });
    const ruled = tt.tensor(Object.assign(new Float32Array(2100).fill(-40), { 3: -Infinity, 2000: 0 }), {
      device: on.device,
    });
    await expectReference(ruled.logSoftmax(), { ulps: 16 });
  });

  it("takes a small part of the modelled time of one that stays on a core", async () => {
    const of = (shape) => tt.tensor(new Float32Array(shape[0] * shape[1]), { shape, device: on.device });
    const [square, logits] = [of([4096, 4096]), of([32, 50257])];
    expect(await modelledSeconds(square.sum())).to.be.below((await modelledSeconds(square.var())) / 16);
    for (const spread of [logits.argmax(-1), logits.softmax(), logits.layerNorm()])
      expect(await modelledSeconds(spread)).to.be.below((await modelledSeconds(logits.var(-1))) / 4);
  });
});
