// Where laziness, fusion and the reuse of buffers could show through.
import { setImmediate } from "node:timers/promises";
import { expect } from "chai";
import * as tt from "tenstile";
import { expectElements, expectRejection } from "../support/compare.js";

describe("a narrow float", () => {
  const bf16 = (values) => tt.tensor(values, { dtype: "bf16" });

  it("is rounded when it is taken into an array", async () => {
    expect(await bf16([1]).div(3).take(new Float32Array(1))).to.deep.equal(Float32Array.of(0.333984375));
  });

  it("is rounded by a cast to its own dtype", () =>
    expectElements(tt.tensor([60000], { dtype: "f16" }).mul(2).cast("f16").div(4), [Infinity]));

  it("is rounded under a view, whether or not it was folded", async () => {
    for (const x of [bf16([101, 101]), tt.full([2], 101, { dtype: "bf16" })]) {
      await expectElements(x.mul(101).slice([0, 1]).sub(99), [10048]);
    }
  });

  it("takes assign's numbers at the precision of f32", () =>
    expectElements(tt.assign(tt.zeros([1], { dtype: "f16" }), 1e5, { alpha: 0.1 }), [1e4]));
});

describe("work that is under way", () => {
  it("does not change what is built meanwhile", async () => {
    const input = await tt.ones([1000, 1000]).eval();
    const x = tt.scope(() => input.add(10).transpose().cast("f32"));
    input.dispose();
    const evaluating = x.eval();
    await setImmediate();
    await expectElements(x.matmul(tt.ones([1000])).slice(0), [11000]);
    await evaluating;
  });

  it("finishes before its device closes, even if it is jitted", async () => {
    const device = await tt.openDevice("cpu", { threads: 5 });
    const reading = tt
      .jit((x) => x.add(1))(tt.tensor([1], { device }))
      .toArray();
    await device.close();
    expect(await reading).to.deep.equal([2]);
  });
});

describe("a jitted function", () => {
  it("outlives the opening that it was traced on", async () => {
    const [first, second] = [await tt.openDevice("cpu"), await tt.openDevice("cpu")];
    const next = tt.jit((x) => x.add(1));
    next(tt.tensor([1], { device: first }));
    await first.close();
    await expectElements(next(tt.tensor([1], { device: second })), [2]);
  });

  it("may dispose of an argument that it wrote", async () => {
    const x = tt.tensor([1]);
    tt.jit((y) => tt.assign(y, y.add(1)).dispose())(x);
    await expectElements(x, [2]);
  });
});

describe("toArray", () => {
  it("refuses more than JavaScript's arrays hold", () =>
    expectRejection(tt.zeros([2 ** 33, 0]).toArray(), "OUT_OF_MEMORY", /Use data\(\)/));
});

describe("take", () => {
  it("keeps the array that it writes into from being sent away or shrunk", async () => {
    const device = await tt.openDevice("cpu");
    const array = new Float32Array(2 ** 20);
    const taking = tt.ones([array.length], { device }).exp2().take(array);
    await Promise.allSettled([(async () => structuredClone(array.buffer, { transfer: [array.buffer] }))()]);
    await taking;
    expect([array[0], array.at(-1)]).to.deep.equal([2, 2]);
    const resizable = new Float32Array(new ArrayBuffer(4, { maxByteLength: 8 }));
    await expectRejection(tt.ones([1], { device }).take(resizable), "INVALID_ARGUMENT", /fixed size/);
  });
});
