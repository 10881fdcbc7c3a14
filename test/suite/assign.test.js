import { expect } from "chai";
import * as tt from "tenstile";
import { expectElements, expectRejection, expectThrow, randomTensor } from "../support/compare.js";
import { counted, countedAfterCollecting, onEachDevice } from "../support/devices.js";

onEachDevice("assign", (on) => {
  const tensor = (values, options) => tt.tensor(values, { device: on.device, ...options });

  it("is lazy, returns out, and accumulates in the kernel that computes the value", async () => {
    const out = await tensor([
      [1, 2],
      [3, 4],
    ]).eval();
    const a = await tensor([
      [1, 2],
      [0, 1],
    ]).eval();
    const writing = await counted(on.device, () => {
      expect(tt.assign(out, a.matmul(a), { alpha: 2, beta: 10 })).to.equal(out);
    });
    expect(writing.launches).to.equal(0);
    expect(await counted(on.device, () => expectElements(out, [12, 28, 30, 42]))).to.include({ launches: 1 });
  });

  it("does not read the old contents when beta is 0", async () => {
    const out = tensor([NaN, Infinity, NaN]);
    tt.assign(out.slice([0, 2]), tensor([1, 2]), { alpha: 3 });
    await expectElements(out, [3, 6, NaN]);
  });

  it("is seen by views, and not by results that were built before", async () => {
    const out = await tensor([
      [1, 2, 3],
      [4, 5, 6],
    ]).eval();
    const [view, earlier, copy] = [out.transpose(), out.add(10), out.cast("f32")];
    tt.assign(out.slice(null, [null, null, -2]), tensor([30, 10]));
    await expectElements(view, [10, 10, 2, 5, 30, 30]);
    await expectElements(earlier, [11, 12, 13, 14, 15, 16]);
    await expectElements(copy, [1, 2, 3, 4, 5, 6]);
  });

  it("reads a value that overlaps out first", async () => {
    const row = await tt.arange(3000, { device: on.device }).eval();
    tt.assign(row.slice([1]), row.slice([0, -1]));
    await expectElements(row, [0, ...Array(2999).keys()]);
    const square = await tensor([
      [1, 2],
      [3, 4],
    ]).eval();
    await expectElements(tt.assign(square, square.transpose(), { beta: 1 }), [2, 5, 5, 8]);
  });

  it("writes at indices", async () => {
    const out = tensor([
      [1, 1],
      [2, 2],
      [3, 3],
    ]);
    tt.assign(
      out,
      tensor([
        [10, 20],
        [30, 40],
      ]),
      { indices: [-1, 0], beta: 1 },
    );
    await expectElements(out, [31, 41, 2, 2, 13, 23]);
  });

  it("refuses a broadcast out, and a value that does not fit, and leaves out as it was", async () => {
    const out = tensor([1, 2]);
    expectThrow(
      () => tt.assign(out.broadcastTo([2, 2]), 0),
      "INVALID_SHAPE",
      /assign: out is a broadcast view/,
    );
    expectThrow(
      () => tt.assign(out, tensor([1, 2, 3])),
      "INVALID_SHAPE",
      /\[3\] does not broadcast to \[2\]/,
    );
    await expectElements(out, [1, 2]);
  });

  it("appends to a cache without copying old rows, even while earlier readers are alive", async () => {
    const cache = await tt.zeros([4, 256, 32], { device: on.device }).eval();
    const readers = [];
    for (let position = 0; position < 5; position++) {
      tt.assign(cache.slice(null, position), tensor(new Array(32).fill(position + 1)));
      const total = cache.slice(null, [0, 8]).sum();
      const { kernels } = await tt.explain(total);
      expect(kernels.map(({ summary }) => summary).join()).not.to.include("[4,256,32]");
      const { liveBytes } = await counted(on.device, () => total.eval());
      expect(liveBytes).to.be.below(4 * 256 * 32);
      readers.push(cache.slice(0, [0, 6], 0).add(0));
    }
    for (const [last, reader] of readers.entries()) {
      await expectElements(
        reader,
        [1, 2, 3, 4, 5, 6].map((value, row) => (row <= last ? value : 0)),
      );
    }
    await expectElements(cache.slice(3, [0, 6], 31), [1, 2, 3, 4, 5, 0]);
  });

  it("appends at indices without copying old rows either", async () => {
    const cache = await tt.zeros([256, 32], { device: on.device }).eval();
    const before = cache.slice([2, 5], 0).add(1);
    tt.assign(cache, 7, { indices: [3] });
    expect(String(await tt.explain(cache))).not.to.include("[256,32]");
    await expectElements(cache.slice([2, 5], 0), [0, 7, 0]);
    await expectElements(before, [1, 1, 1]);
  });

  it("loses nothing but what depends on an index that turns out to be out of range", async () => {
    const out = await tensor([1, 2, 3, 4]).eval();
    const bad = tensor([6], { dtype: "i32" }).add(1);
    tt.assign(out.slice(0), 9);
    await expectRejection(out.gather(bad).data(), "OUT_OF_RANGE", /7/);
    await expectElements(out, [9, 2, 3, 4]);

    const before = out.add(1);
    await expectRejection(tt.assign(out.slice([0, 1]), before.gather(bad)).data(), "OUT_OF_RANGE", /7/);
    await expectElements(before, [10, 3, 4, 5]);
  });

  it("reuses the buffer of an input that nothing else holds, and only then", async () => {
    const held = await randomTensor([64, 64], { device: on.device }).eval();
    const before = await held.data();
    const y = held.add(1);
    expect((await countedAfterCollecting(on.device, () => y.eval())).liveBytes).to.equal(64 * 64 * 4);
    expect(await held.data()).to.deep.equal(before);

    const spent = y.value("test").state.buffer;
    const z = y.add(1);
    y.dispose();
    expect((await z.eval()).value("test").state.buffer).to.equal(spent);
    await expectElements(
      z,
      Array.from(before, (x) => x + 2),
      { ulps: 2 },
    );
  });
});
