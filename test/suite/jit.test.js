import { expect } from "chai";
import * as tt from "tenstile";
import { expectElements, expectRejection, expectThrow } from "../support/compare.js";
import { counted, onEachDevice } from "../support/devices.js";

onEachDevice("jit", (on) => {
  const tensor = (values, options) => tt.tensor(values, { device: on.device, ...options });

  function countingTraces(fn) {
    const counter = { traces: 0 };
    counter.call = tt.jit((...args) => {
      counter.traces++;
      return fn(...args);
    });
    return counter;
  }

  it("traces once for each shape, dtype and plain argument", async () => {
    const shift = countingTraces((x, by) => x.add(by));
    await expectElements(shift.call(tensor([1, 2]), 1), [2, 3]);
    await expectElements(shift.call(tensor([5, 5]), 1), [6, 6]);
    expect(shift.traces).to.equal(1);
    await expectElements(shift.call(tensor([1, 2]), 2), [3, 4]);
    await expectElements(shift.call(tensor([1]), 1), [2]);
    await expectElements(shift.call(tensor([1, 2], { dtype: "i32" }), 1), [2, 3]);
    expect(shift.traces).to.equal(4);
  });

  it("does not take an argument's values for constants", async () => {
    const power = tt.jit((x, factor) => x.mul(factor).exp2());
    await expectElements(power(tensor([1]), tensor(Math.LOG2E)), [Math.E], { ulps: 3 });
    await expectElements(power(tensor([1]), tensor(3)), [8], { ulps: 1 });
  });

  it("takes and gives nested tensors, views and empty ones", async () => {
    const mixed = tt.jit(({ pair: [a, b] }) => ({
      sum: a.add(b),
      same: a,
      rest: [b.add(1).slice([1]), a.slice([0, 0]), 7],
    }));
    const a = tensor([1, 2]);
    const { sum, same, rest } = mixed({
      pair: [
        a,
        tensor([
          [10, 0],
          [20, 0],
        ]).slice(null, 0),
      ],
    });
    await expectElements(sum, [11, 22]);
    await expectElements(rest[0], [21]);
    expect([same, rest[1].shape, rest[2]]).to.deep.equal([a, [0], 7]);
  });

  it("is lazy, shows in explain, and runs one plan for all its results", async () => {
    const both = tt.jit((x) => [x.add(1), x.sub(1)]);
    const [up, down] = both(tensor([1, 2]));
    expect((await tt.explain(up)).kernels).to.have.length(2);
    expect(
      await counted(on.device, () => Promise.all([expectElements(up, [2, 3]), expectElements(down, [0, 1])])),
    ).to.include({ launches: 2 });
  });

  it("sees the present contents of what it closes over", async () => {
    const factor = tensor([Math.LOG2E]);
    const power = tt.jit((x) => x.mul(factor).exp2());
    const first = power(tensor([1]));
    expect((await tt.explain(first)).rewrites.exp2ToExp).to.equal(1);
    tt.assign(factor, 3);
    await expectElements(power(tensor([1])), [8], { ulps: 1 });
    await expectElements(first, [Math.E], { ulps: 2 });
    factor.dispose();
    expectThrow(() => power(tensor([1])), "DISPOSED", /was disposed/);
  });

  it("replays assign, to what it closes over and to its arguments", async () => {
    const total = tensor([0, 0]);
    const step = countingTraces((x, out) => {
      tt.assign(total, x, { beta: 1 });
      return tt.assign(out, total, { alpha: 2 });
    });
    const table = tt.zeros([3, 2], { device: on.device });
    for (let row = 0; row < 3; row++) step.call(tensor([1, row]), table.slice(row));
    await expectElements(table, [2, 0, 4, 2, 6, 6]);
    await expectElements(total, [3, 3]);
    expect(step.traces).to.equal(1);
  });

  it("appends to a cache in place, with one trace for every position", async () => {
    const cache = await tt.zeros([64, 2], { device: on.device }).eval();
    const append = countingTraces((row, position) => tt.assign(cache, row, { indices: position }).sum(0));
    for (let position = 0; position < 4; position++) {
      const sums = append.call(tensor([1, position]), tensor([position], { dtype: "i32" }));
      expect(await counted(on.device, () => sums.eval())).to.include({ launches: 2 });
      await expectElements(sums, [position + 1, (position * (position + 1)) / 2]);
    }
    expect(append.traces).to.equal(1);
  });

  it("is right when a tensor that it writes is also one that it reads", async () => {
    const bump = tt.jit((a, b) => {
      tt.assign(a, 1, { beta: 1 });
      return b.add(0);
    });
    await expectElements(bump(tensor([1]), tensor([1])), [1]);
    const x = tensor([1]);
    await expectElements(bump(x, x), [2]);
  });

  it("computes straight into the caller's array", async () => {
    const [next, x, into] = [tt.jit((y) => y.add(1)), await tensor([1, 2]).eval(), new Float32Array(2)];
    const before = on.device.stats().liveBytes;
    expect(await tt.scope(() => next(next(x))).take(into)).to.deep.equal(Float32Array.of(3, 4));
    expect(on.device.stats().liveBytes).to.be.at.most(before);
    await expectElements(x, [1, 2]);
  });

  it("can be chained and nested", async () => {
    const inner = tt.jit((x) => x.add(tensor([1, 2])));
    const outer = tt.jit((x) => inner(inner(x)));
    let x = tensor([0, 0]);
    for (let i = 0; i < 5; i++) x = outer(x).add(1);
    await expectElements(x, [15, 25]);
  });

  it("keeps a bounded number of traces", () => {
    const identity = countingTraces((x) => x.neg());
    for (const length of [...Array(200).keys(), 0]) identity.call(tt.zeros([length], { device: on.device }));
    expect(identity.traces).to.equal(201);
  });

  it("refuses a function that reads tensors, and arguments that it cannot compare", async () => {
    let reading;
    tt.jit((x) => {
      reading = x.data();
    })(tensor([1]));
    await expectRejection(reading, "UNSUPPORTED", /a jitted function cannot compute or read/);
    expectThrow(() => tt.jit(async (x) => x)(tensor([1])), "INVALID_ARGUMENT", /not async/);
    expectThrow(() => tt.jit((x) => x)(new Date()), "INVALID_ARGUMENT", /an instance of Date/);
  });
});
