import { expect } from "chai";
import * as tt from "tenstile";
import { IS_SANITIZED, runAlone } from "./support.js";

describe("a process that computes on the CPU", () => {
  it("keeps its memory flat while it computes and drops 10,000 large tensors", async function () {
    if (IS_SANITIZED) this.skip();
    const peaks = await runAlone(async (tt) => {
      const x = await tt.ones([1024, 1024], { device: await tt.openDevice("cpu") }).eval();
      const highest = [0, 0];
      for (let round = 0; round < 10_000; round++) {
        await x.add(round).eval();
        const half = round < 5000 ? 0 : 1;
        if (round % 10 === 0) highest[half] = Math.max(highest[half], process.memoryUsage.rss() / 2 ** 20);
      }
      return highest;
    });
    expect(peaks[1])
      .to.be.below(peaks[0] + 200)
      .and.below(800);
  });

  it("plans 10,000 small softmaxes in 64 MB of heap", async () => {
    const first = await runAlone(
      async (tt) => {
        let x = tt.tensor([1, 2, 3, 4], { device: await tt.openDevice("cpu") });
        for (let round = 0; round < 10_000; round++) x = x.softmax();
        return (await x.data())[0];
      },
      { NODE_OPTIONS: "--max-old-space-size=64" },
    );
    expect(first).to.equal(0.25);
  });

  it("lets the event loop turn during work that is slow for its count of products", async () => {
    const device = await tt.openDevice("cpu");
    const ones = (shape, dtype) => tt.ones(shape, { dtype, device }).eval();
    for (const [name, work, ...operands] of [
      ["many tiny products", tt.matmul, await ones([40_000, 2, 2]), await ones([40_000, 2, 2])],
      ["f8 weights", tt.matmul, await ones([1, 2048]), await ones([2048, 1200], "f8e4m3")],
      ["many tiny attentions", (x) => tt.attention(x, x, x), await ones([10_000, 2, 4])],
      ["many short rows", tt.layerNorm, await ones([50_000, 2])],
    ]) {
      // This one is handed over, so the next is not merely the one that ends a turn.
      await ones([2048, 2048]);
      let isDone = false;
      const done = work(...operands)
        .eval()
        .then(() => {
          isDone = true;
        });
      for (let step = 0; step < 1000; step++) await null;
      expect(isDone, name).to.equal(false);
      await done;
    }
  });

  it("gives the pool's idle memory back when it falls quiet", async function () {
    if (IS_SANITIZED) this.skip();
    const idle = await runAlone(async () => {
      const { allocateHost, hostMemoryUse, releaseHost } = await import("#lib/addon/memory.js");
      releaseHost(allocateHost(1 << 20));
      const atFirst = hostMemoryUse().idle;
      await new Promise((resolve) => setTimeout(resolve, 2600));
      return [atFirst, hostMemoryUse().idle];
    });
    expect(idle).to.eql([1 << 20, 0]);
  });

  it("turns its event loop during a large plan, and between small ones", async () => {
    const turns = await runAlone(async (tt) => {
      const device = await tt.openDevice("cpu");
      const turnsDuring = async (rounds, size) => {
        const x = await tt.ones([size], { device }).eval();
        let turned = false;
        setImmediate(() => {
          turned = true;
        });
        for (let round = 0; round < rounds; round++) await x.sin().eval();
        return turned;
      };
      return [await turnsDuring(2, 2 ** 22), await turnsDuring(1000, 8)];
    });
    expect(turns).to.eql([true, true]);
  });

  it("works in several worker threads, and outlives those that are terminated at work", async () => {
    const sums = await runAlone(async () => {
      const { once } = require("node:events");
      const { Worker } = require("node:worker_threads");
      const work = async (tt) => {
        const { parentPort, workerData } = require("node:worker_threads");
        const x = tt.full([workerData], 2, { device: await tt.openDevice("cpu", { threads: 3 }) });
        for (;;) parentPort.postMessage(await (await x.add(1).eval()).sum().toArray());
      };
      const runOne = async (size, turn) => {
        const worker = new Worker(`import("tenstile").then(${work})`, { eval: true, workerData: size });
        const [sum] = await once(worker, "message");
        await new Promise((resolve) => setTimeout(resolve, 3 * turn));
        await worker.terminate();
        return sum / size;
      };
      const sizes = [8, 10_000, 2 ** 18, 2 ** 22];
      // By the second round the addon has lost all of its users once.
      return [
        ...(await Promise.all(sizes.map(runOne))),
        ...(await Promise.all(sizes.toReversed().map(runOne))),
      ];
    });
    expect(sums).to.eql(new Array(8).fill(3));
  });

  it("can exit in the middle of a plan", async () => {
    const said = await runAlone(async (tt) => {
      tt.ones([2 ** 23], { device: await tt.openDevice("cpu") })
        .eval()
        .then((x) => {
          x.sin().sin().sum().eval();
          setTimeout(() => process.exit(0), 1);
        });
      return "started";
    });
    expect(said).to.equal("started");
  });
});
