import { readFile } from "node:fs/promises";
import { setTimeout } from "node:timers/promises";
import { expect } from "chai";
import * as tt from "tenstile";
import { expectElements, expectRejection, expectThrow, randomTensor } from "../support/compare.js";
import { counted, onEachDevice, sharedDevice } from "../support/devices.js";
import { runScript } from "../support/process.js";

onEachDevice("the life of a tensor", (on) => {
  const tensor = (values, options) => tt.tensor(values, { device: on.device, ...options });
  const BYTES = 32 * 32 * 4;
  const tile = () => randomTensor([32, 32], { device: on.device });
  // What other tests dropped can be collected at any moment, which only ever lowers the count.
  const growth = async (work) => (await counted(on.device, work)).liveBytes;

  it("copies values in at the call, and out at each reading", async () => {
    const source = Float32Array.of(1, 2);
    const x = tensor(source);
    source.fill(9);
    (await x.data()).fill(7);
    (await x.bytes()).fill(7);
    await expectElements(x, [1, 2]);
  });

  it("reads the value that it had at the call", async () => {
    const x = tensor([1, 2]).add(1);
    const reading = x.data();
    tt.assign(x, 0);
    x.dispose();
    expect(await reading).to.deep.equal(Float32Array.of(2, 3));
  });

  it("hands over its buffer, or computes into the caller's", async () => {
    const x = tensor([1, 2]).add(1);
    const dependent = x.add(1);
    (await x.take()).fill(0);
    expectThrow(() => x.add(1), "DISPOSED", /add: the tensor f32\[2\] was disposed/);
    const into = new Float32Array(4).subarray(1, 3);
    await expectRejection(dependent.take(new Float32Array(3)), "INVALID_SHAPE", /room for 2 values/);
    expect(await dependent.take(into)).to.equal(into);
    expect(new Float32Array(into.buffer)).to.deep.equal(Float32Array.of(0, 3, 4, 0));
    expect(await tensor([1, 2], { dtype: "bf16" }).slice([null, null, -1]).take(into)).to.deep.equal(
      Float32Array.of(2, 1),
    );
  });

  it("leaves dependents and views valid when it is disposed", async () => {
    const x = await tensor([1, 2]).eval();
    const [dependent, view] = [x.add(1), x.slice([1])];
    x[Symbol.dispose]();
    x.dispose();
    await expectRejection(x.data(), "DISPOSED", /data: the tensor f32\[2\] was disposed/);
    await expectElements(dependent, [2, 3]);
    await expectElements(view, [2]);
  });

  it("lets go of its ancestors when it is evaluated", async () => {
    const [a, b] = [await tile().eval(), await tile().eval()];
    const y = a.add(b);
    a.dispose();
    b.dispose();
    expect(await growth(() => y.eval())).to.be.at.most(-BYTES);
  });

  it("is disposed by its scope, sync or async, unless it is the result", async () => {
    let inner;
    const { kept } = await tt.scope(async () => {
      const [first] = tt.scope(() => [tile().add(1), tile()].slice(0, 1));
      await first.eval();
      inner = first.add(1);
      return { kept: inner.add(1) };
    });
    expectThrow(() => inner.neg(), "DISPOSED", /neg/);
    expect(await kept.data()).to.have.length(1024);
  });

  it("keeps scopes that run at once apart, and cleans up after one that throws", async () => {
    const failing = tt.scope(async () => {
      await tile().eval();
      throw new RangeError("given up");
    });
    const working = tt.scope(async () => {
      const x = tensor([1]);
      await failing.catch(() => {});
      return x.add(1);
    });
    await expectElements(await working, [2]);
  });

  it("leaves no memory behind after 100 rounds in scopes", async () => {
    const rounds = async () => {
      for (let round = 0; round < 100; round++) await tt.scope(() => tile().add(round).data());
    };
    expect(await growth(rounds)).to.be.at.most(0);
  });

  it("is computed once however many ask for it at once", async () => {
    const shared = tensor([1, 2]).add(1);
    const all = () => Promise.all([shared, shared, shared].map((x) => expectElements(x, [2, 3])));
    expect(await counted(on.device, all)).to.include({ launches: 1 });
  });

  it("moves to another device and back, and mixes with none", async () => {
    const other = await sharedDevice("cpu", { threads: 1 });
    const moved = tensor([1, 2]).add(1).to(other);
    expectThrow(() => moved.add(tensor([1])), "DEVICE_MISMATCH", /add: the tensors are on .*to\(device\)/);
    await expectElements(moved.add(1).to(on.device).add(1), [4, 5]);
  });

  it("gives a quick error for memory that cannot be had, and stays usable", async () => {
    const huge = tensor([1, 2])
      .broadcastTo([2 ** 14, 2 ** 14, 2 ** 14, 2])
      .add(1);
    await expectRejection(huge.eval(), "OUT_OF_MEMORY", /\d{6}/);
    await expectElements(tensor([1]).add(1), [2]);
  });

  it("is reclaimed when it is dropped", async () => {
    const { stdout, stderr } = await runScript(
      `const device = await tt.openDevice();
      for (let round = 0; round < 100; round++) await tt.full([32, 32], round, { device }).eval();
      for (let tries = 0; tries < 20 && device.stats().liveBytes > 0; tries++) {
        gc();
        await new Promise((resolve) => setTimeout(resolve, 10));
      }
      console.log(device.stats().launches, device.stats().liveBytes);`,
      { TENSTILE_DEVICE: on.name, NODE_OPTIONS: "--expose-gc" },
    );
    const [launches, liveBytes] = stdout.split(" ").map(Number);
    expect([stderr, launches]).to.deep.equal(["", 100]);
    expect(liveBytes).to.be.at.most(BYTES);
  });

  it("lets a script that never closes its device exit cleanly, with no process left", async () => {
    const { status, stdout, stderr } = await runScript(
      `import { readdirSync, readFileSync } from "node:fs";
      const values = await tt.tensor([1, 2]).add(1).toArray();
      const threads = process.platform === "linux" ? readdirSync("/proc/self/task") : [];
      const children = threads.flatMap((id) => readFileSync(\`/proc/self/task/\${id}/children\`, "utf8").match(/\\d+/g) ?? []);
      console.log(JSON.stringify({ values, children }));`,
      { TENSTILE_DEVICE: on.name },
    );
    const { values, children } = JSON.parse(stdout);
    expect([status, stderr, values, children.length > 0]).to.deep.equal([0, "", [2, 3], on.isCard]);
    for (const id of children) await expectGone(id);
  });

  it("keeps timers firing while it computes", async () => {
    const x = await randomTensor(on.isCard ? [256, 256] : [2048, 2048], { device: on.device }).eval();
    const rounds = on.isCard ? 3 : 20;
    let y = x;
    for (let round = 0; round < rounds; round++) y = y.sin().pow(x).transpose();
    let ticks = 0;
    const timer = setInterval(() => ticks++, 5);
    await y.eval().finally(() => clearInterval(timer));
    expect(ticks).to.be.at.least(2);
  });
});

/** A process that has ended but was not reaped yet counts as gone. */
async function expectGone(id) {
  for (let tries = 0; tries < 500; tries++) {
    const status = await readFile(`/proc/${id}/stat`, "utf8").catch(() => ") Z");
    if (status.includes(") Z")) return;
    await setTimeout(10);
  }
  expect.fail(`process ${id} is still running`);
}
