import { expect } from "chai";
import * as tt from "tenstile";
import { sameBytes } from "./support.js";
import { expectReference, isPacked, random } from "./tensors.js";

const times = (x, weights) => x.matmul(weights.transpose());

/** Weights that have been packed, and their bytes from before. */
async function packed(shape = [64, 48]) {
  const weights = await random(shape).eval();
  const bytes = await weights.bytes();
  const x = random([5, shape[1]]);
  for (const _ of [0, 1]) await times(x, weights).eval();
  expect(isPacked(weights)).to.equal(true);
  return { weights, bytes, x };
}

describe("the CPU's packed weights", () => {
  it("give the same bits as before they were packed, in no more memory", async () => {
    for (const [rows, depth, columns] of [
      [[4], 16, 64],
      [[7], 2064, 128],
      [[2, 13], 144, 576],
      [[144], 528, 64],
      [[301], 1040, 64],
    ]) {
      for (const dtype of ["f32", "bf16"]) {
        const [x, weights] = [
          await random([...rows, depth], dtype).eval(),
          await random([columns, depth]).eval(),
        ];
        const product = () => times(x, weights).add(1).take();
        const first = await product();
        const { liveBytes } = x.device.stats();
        expect(isPacked(weights)).to.equal(false);
        expect(sameBytes((await product()).buffer, first.buffer), `${rows} by ${depth}`).to.equal(true);
        expect(isPacked(weights)).to.equal(true);
        expect(x.device.stats().liveBytes).to.be.at.most(liveBytes);
      }
    }
  });

  it("give a convolution the same bits as before, and are put back for one that cannot take them", async () => {
    for (const [images, filters] of [
      [
        [1, 16, 4, 32],
        [64, 16, 3, 3],
      ],
      [
        [2, 208, 4, 4],
        [128, 208, 1, 1],
      ],
    ]) {
      const [x, weights] = [random(images), await random(filters).eval()];
      const copy = tt.fromBytes(await weights.bytes(), { dtype: "f32", shape: filters, device: x.device });
      const first = await x.conv2d(weights).bytes();
      expect(sameBytes(await x.conv2d(weights).bytes(), first), `${filters}`).to.equal(true);
      expect(isPacked(weights)).to.equal(true);
      const grouped = (w) => tt.concat([x, x], 1).conv2d(w, { groups: 2 }).bytes();
      expect(sameBytes(await grouped(weights), await grouped(copy)), `${filters}`).to.equal(true);
      expect(isPacked(weights)).to.equal(false);
    }
  });

  it("give a row the same bits in a batch of any size", async () => {
    const { weights } = await packed([128, 1040]);
    const x = await random([200, 1040]).eval();
    const whole = await times(x, weights).data();
    for (const rows of [1, 3, 4, 9, 70]) {
      expect(await times(x.slice([0, rows]), weights).data()).to.deep.equal(whole.subarray(0, rows * 128));
    }
  });

  it("give the right product", async () => {
    const { weights, x } = await packed();
    const product = await times(x, weights).data();
    await expectReference(times(x, weights), "product", { absolute: 1e-5 });
    expect(await times(x, weights).data()).to.deep.equal(product);
  });

  for (const [use, read] of Object.entries({
    "a reading": (weights) => weights.data(),
    take: (weights) => weights.take(),
    "take into an array": (weights) => weights.take(new Float32Array(64 * 48)),
    "another op": (weights) => weights.neg().neg().data(),
    "a gather": (weights) => weights.gather(tt.arange(64, { dtype: "i32", device: weights.device })).data(),
    "a move": async (weights) => weights.to(await tt.openDevice("cpu", { threads: 1 })).data(),
    "a write to one row": (weights) => {
      tt.assign(weights.slice([3, 4]), weights.slice([3, 4]).mul(1));
      return weights.data();
    },
  })) {
    it(`are put back for ${use}`, async () => {
      const { weights, bytes } = await packed();
      expect(sameBytes((await read(weights)).buffer, bytes)).to.equal(true);
    });
  }

  it("are put back for a product that cannot take them packed", async () => {
    const cases = {
      "some columns": (x, weights) => times(x, weights.slice([0, 32])),
      "no transpose": (x, weights) => x.matmul(weights.reshape([48, 64])),
      "both sides": (_, weights) => times(weights, weights),
      "two arguments": (_, weights) => tt.jit(times)(weights, weights),
    };
    for (const [name, multiply] of Object.entries(cases)) {
      const { weights, bytes, x } = await packed();
      const plain = tt.fromBytes(bytes, { dtype: "f32", shape: weights.shape, device: weights.device });
      expect(await multiply(x, weights).data(), name).to.deep.equal(await multiply(x, plain).data());
    }
  });

  it("settle on the plain layout if they keep having another use", async () => {
    const { weights, x } = await packed();
    const states = [];
    for (let round = 0; round < 4; round++) {
      await weights.sum().eval();
      for (const _ of [0, 1, 2]) await times(x, weights).eval();
      states.push(isPacked(weights));
    }
    expect(states).to.deep.equal([false, false, false, false]);
  });
});
