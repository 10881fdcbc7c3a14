// What a user of the public API sees when a real worker dies, hangs or is full.
import { once } from "node:events";
import { appendFileSync, readFileSync } from "node:fs";
import { Worker } from "node:worker_threads";
import { expect } from "chai";
import * as tt from "tenstile";
import { loadEmbedder } from "tenstile/models";
import { namedSharedMemory, socketsOf } from "../driver/traces.js";
import { tinyModel } from "../models/tiny.js";
import { expectRejection, expectThrow } from "../support/compare.js";
import { holdings, livingMembers, until, withWorker, workersOf } from "../support/leaks.js";
import { startScript, WORKER_DEVICES } from "./support.js";

const LOST = /was lost.*Open it again/;

const THREAD = `import(${JSON.stringify(import.meta.resolve("tenstile"))}).then(async (tt) => {
  const { parentPort, workerData } = require("node:worker_threads");
  const x = tt.ones([256, 256], { device: await tt.openDevice(workerData.name) });
  for (;;) parentPort.postMessage((await x.add(Atomics.load(workerData.term, 0)).data())[0]);
})`;

const sumOn = (device) => tt.tensor([1, 2], { device }).add(1).toArray();

function addToLog(worker, line) {
  appendFileSync(`/proc/${worker}/fd/2`, `${line}\n`);
}

for (const name of WORKER_DEVICES) {
  describe(`faults of ${name}`, () => {
    const open = (options) => withWorker(() => tt.openDevice(name, options));

    it("a killed worker rejects the pending calls with its log, and the device opens again", async () => {
      const before = holdings();
      const { device, worker } = await open();
      addToLog(worker, "last words");
      const pending = [sumOn(device), sumOn(device)];
      process.kill(worker, "SIGKILL");
      await Promise.all(pending.map((sum) => expectRejection(sum, "DEVICE_LOST", /signal 9.*last words$/s)));
      expect(holdings()).to.deep.equal(before);

      const again = await tt.openDevice(name);
      expect(await sumOn(again)).to.deep.equal([2, 3]);
      await Promise.all([device.close(), again.close()]);
    });

    it("tensors, jitted functions and models on a lost device say so", async () => {
      const { device, worker } = await open();
      const x = await tt.tensor([1, 2], { device }).eval();
      const lazy = x.add(1);
      const next = tt.jit((y) => y.add(1));
      expect(await next(x).toArray()).to.deep.equal([2, 3]);
      const model = await loadEmbedder(await tinyModel("bert"), { device });

      process.kill(worker, "SIGKILL");
      await expectRejection(x.data(), "DEVICE_LOST", /signal 9/);
      for (const use of [() => x.data(), () => lazy.eval(), () => next(x).data(), () => model.embed(["a"])])
        await expectRejection(Promise.resolve().then(use), "DEVICE_LOST", LOST);
      expectThrow(() => tt.zeros([1], { device }), "DEVICE_LOST", LOST);

      const again = await tt.openDevice(name);
      expect(await next(tt.tensor([5, 6], { device: again })).toArray()).to.deep.equal([6, 7]);
      x.dispose();
      await Promise.all([model.close(), device.close(), again.close()]);
    });

    it("a hang past timeoutMs rejects with the log, and ends the worker", async () => {
      const { device, worker } = await withWorker(() => openImpatient(name));
      addToLog(worker, "last words");
      process.kill(worker, "SIGSTOP");
      await expectRejection(sumOn(device), "DEVICE_TIMEOUT", /\d+ ms \(timeoutMs\).*last words$/s);
      expect(livingMembers(worker)).to.deep.equal([]);
      expectThrow(() => tt.zeros([1], { device }), "DEVICE_LOST", LOST);
      await device.close();
    });

    it("a full device gives the sizes, and keeps its tensors", async () => {
      const device = await tt.openDevice(name);
      const x = await tt.tensor([1, 2], { device }).eval();
      // Each element takes a whole tile.
      const tooLarge = tt
        .tensor([1], { device })
        .broadcastTo([2 ** 22, 1, 1])
        .add(1);
      await expectRejection(tooLarge.eval(), "OUT_OF_MEMORY", /17179869184 bytes.*\d{10}/s);
      expect(await x.add(1).toArray()).to.deep.equal([2, 3]);
      await device.close();
    });

    it("threads compute side by side, and one that is terminated at work takes only its worker", async () => {
      const before = workersOf();
      const term = new Int32Array(new SharedArrayBuffer(4)).fill(2);
      const threads = [0, 1].map(() => new Worker(THREAD, { eval: true, workerData: { name, term } }));
      const nextSum = async (thread) => (await once(thread, "message"))[0];
      expect(await Promise.all(threads.map(nextSum))).to.deep.equal([3, 3]);
      await threads[0].terminate();
      expect(workersOf()).to.have.length(before.length + 1);
      Atomics.store(term, 0, 5);
      for (let sum = 3; sum !== 6; sum = await nextSum(threads[1])) expect(sum).to.equal(3);
      await threads[1].terminate();
      expect(workersOf()).to.deep.equal(before);
    });

    it("the worker listens nowhere, and killing Node leaves no process and no shared memory", async () => {
      const { child, outcome } = startScript(
        name,
        `for (;;) {
          await tt.ones([256, 256], { device }).add(1).data();
          process.title = "computing";
        }`,
      );
      await until(() => readFileSync(`/proc/${child.pid}/comm`, "utf8") === "computing\n");
      const [worker] = workersOf(child.pid);
      const traces = { sockets: socketsOf(worker), shared: namedSharedMemory(worker) };
      child.kill("SIGKILL");
      await outcome;
      await until(() => livingMembers(worker).length === 0);
      expect(traces).to.deep.equal({ sockets: ["3"], shared: [] });
    });
  });
}

/** Opening makes a call under `timeoutMs` too, which a busy machine may not answer in time. */
async function openImpatient(name, timeoutMs = 200) {
  try {
    return await tt.openDevice(name, { timeoutMs });
  } catch (error) {
    if (error.code !== "DEVICE_TIMEOUT") throw error;
    return openImpatient(name, 4 * timeoutMs);
  }
}
