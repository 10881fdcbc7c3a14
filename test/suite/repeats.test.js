import { expect } from "chai";
import * as tt from "tenstile";
import { checkGraph, graphOf, reference } from "tenstile/passes";
import { expectElements, expectRejection, randomTensor, randomValues } from "../support/compare.js";
import { counted, onEachDevice } from "../support/devices.js";

onEachDevice("assign at repeated indices", (on) => {
  const tensor = (values, dtype) => tt.tensor(values, { dtype, device: on.device });
  const zeros = (shape, dtype) => tt.zeros(shape, { dtype, device: on.device });
  const whole = (shape, high, seed) =>
    randomTensor(shape, { dtype: "i32", low: -high, high, seed, device: on.device });

  it("adds up with beta 1, whether the indices are known or not", async () => {
    const add = tt.jit((out, indices) => tt.assign(out, 1, { indices, beta: 1 }));
    const { cpuFallbacks } = await counted(on.device, async () => {
      await expectElements(
        tt.assign(zeros([3]), tensor([1, 1, 1, 1]), { indices: [0, 0, 0, 2], beta: 1 }),
        [3, 0, 1],
      );
      await expectElements(add(zeros([3]), tensor([0, -3, 0, 2], "i32")), [3, 0, 1]);
    });
    expect(cpuFallbacks).to.equal(0);
  });

  it("takes one launch for indices that are promised to differ", async () => {
    const write = tt.jit((out, values, indices) => tt.assign(out, values, { indices, uniqueIndices: true }));
    const [out, values, indices] = await Promise.all(
      [zeros([3]), tensor([5, 6]), tensor([2, 0], "i32")].map((each) => each.eval()),
    );
    const { launches } = await counted(on.device, () => write(out, values, indices).eval());
    expect(launches).to.equal(1);
    await expectElements(out, [6, 0, 5]);
  });

  it("scales the old contents once, and keeps them for earlier readers", async () => {
    const out = await tensor([10, 20, 30, 40, 50, 60, 70, 80]).eval();
    const before = out.neg();
    tt.assign(out, tensor([1, 2, 4]), { indices: [1, 7, -7], alpha: 2, beta: 0.5 });
    await expectElements(out, [10, 20, 30, 40, 50, 60, 70, 44]);
    await expectElements(before, [-10, -20, -30, -40, -50, -60, -70, -80]);
  });

  it("rounds a narrow float once", async () => {
    const indices = new Int32Array(300);
    await expectElements(tt.assign(zeros([2], "bf16"), 1, { indices, beta: 1 }), [300, 0]);
  });

  it("keeps the last value without a beta", async () => {
    const indices = Array.from({ length: 100 }, (_, i) => (i % 2) - 2 * (i % 3 === 0));
    await expectElements(tt.assign(zeros([2]), tt.arange(100, { device: on.device }), { indices }), [98, 99]);
  });

  for (const beta of [0, 1]) {
    it(`writes through any view, axis and shape of indices with beta ${beta}`, async () => {
      const out = whole([3, 5, 2], 9, 1);
      tt.assign(out.transpose(), whole([7, 6, 3], 9, 2), {
        indices: whole([7, 6], 5, 3).neg().neg(),
        axis: 1,
        beta,
      });
      checkGraph(graphOf(out));
      await expectElements(out, await reference(out));
    });

    it(`rejects an index out of range with beta ${beta}`, async () => {
      const indices = tensor([0, 0, 2], "i32").add(1);
      await expectRejection(
        tt.assign(zeros([3]), tensor([1, 2, 3]), { indices, beta }).data(),
        "OUT_OF_RANGE",
        /3/,
      );
    });
  }

  it("adds up complex values and 64-bit integers", async () => {
    const place = { indices: [1, 1], beta: 1 };
    const parts = [
      { re: 1, im: 2 },
      { re: 3, im: 4 },
    ];
    await expectElements(tt.assign(zeros([2], "c64"), tensor(parts), place), [
      { re: 0, im: 0 },
      { re: 4, im: 6 },
    ]);
    await expectElements(tt.assign(zeros([2], "u64"), tensor([2n ** 63n, 1n], "u64"), place), [
      0n,
      2n ** 63n + 1n,
    ]);
  });

  if (on.isSimulator) return;
  it("takes many indices in linear time, which a card leaves to the CPU", async () => {
    const indices = Int32Array.from(
      randomValues(on.isCard ? 40_000 : 500_000, { low: 0, high: 7, whole: true }),
    );
    const counts = Array.from({ length: 7 }, (_, bin) => indices.filter((index) => index === bin).length);
    const lasts = counts.map((_, bin) => indices.lastIndexOf(bin));
    const { cpuFallbacks } = await counted(on.device, async () => {
      await expectElements(tt.assign(zeros([7]), 1, { indices, beta: 1 }), counts);
      await expectElements(
        tt.assign(zeros([7]), tt.arange(indices.length, { device: on.device }), { indices }),
        lasts,
      );
    });
    expect(cpuFallbacks > 0).to.equal(on.isCard);
  });
});
