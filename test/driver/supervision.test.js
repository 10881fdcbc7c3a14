import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Worker } from "node:worker_threads";
import { expect } from "chai";
import fc from "fast-check";
import { expectRejection } from "../support/compare.js";
import { holdings, livingMembers, until } from "../support/leaks.js";
import { addOnDevice, buildAction, mockPath, openMock, perform } from "./mock.js";
import { useScratch } from "./scratch.js";

const CLIENT = fileURLToPath(new URL("client.js", import.meta.url));

/** Runs a scenario of client.js in a process group of its own, and waits until its worker is up. */
async function startClient(scenario) {
  const client = spawn(process.execPath, [CLIENT, mockPath(), scenario], { detached: true });
  const ending = Promise.all([once(client, "exit"), text(client.stderr)]);
  const [ready] = await Promise.race([once(client.stdout, "data"), once(client.stdout, "end")]);
  if (!ready) expect.fail(`The client ended before its worker was up: ${await ending}`);
  const worker = Number(ready);
  return { client, worker, outcome: ending.then(([[code], stderr]) => ({ code, stderr })) };
}

async function startThread(scenario) {
  const thread = new Worker(CLIENT, { argv: [mockPath(), scenario], stdout: true });
  const exit = once(thread, "exit");
  return { thread, exit, worker: Number(await once(thread.stdout, "data")) };
}

describe("supervision", () => {
  let before;

  beforeEach(() => {
    before = holdings();
  });

  it("passes on why a device did not open", async () => {
    await expectRejection(openMock({ args: ["taken"] }), "DEVICE_BUSY", /^taken$/);
    await expectRejection(openMock({ command: "/no/worker" }), "NOT_INSTALLED", /\/no\/worker: No such file/);
    const script = { command: "/bin/sh", args: ["-c", 'echo "$WHY"; exit 3'], env: { WHY: "no card" } };
    await expectRejection(openMock(script), "DEVICE_LOST", /exited with code 3.*\nno card$/);
    expect(holdings()).to.deep.equal(before);
  });

  it("rejects pending and later calls after a crash, with the end of the log", async () => {
    const driver = await openMock();
    const reason = /signal 6.*\nabout to crash$/;
    await expectRejection(perform(driver, "crash"), "DEVICE_LOST", reason);
    await expectRejection(driver.wait(), "DEVICE_LOST", reason);
    expect(holdings()).to.deep.equal(before);
    await driver.close();
  });

  it("ends a hung worker, and what it started, at the timeout", async () => {
    const driver = await openMock({ timeoutMs: 500 });
    await expectRejection(perform(driver, "hang"), "DEVICE_TIMEOUT", /500 ms.*\nabout to hang$/);
    await expectRejection(driver.wait(), "DEVICE_TIMEOUT");
    await until(() => livingMembers(driver.processId).length === 0);
  });

  it("does not give a stopped worker the time of a compile", async () => {
    const driver = await openMock({ timeoutMs: 100 });
    process.kill(driver.processId, "SIGSTOP");
    await expectRejection(buildAction(driver, "add"), "DEVICE_TIMEOUT", /100 ms/);
  });

  it("gives no wrong answer and leaks nothing over 100 kills at random moments", async () => {
    const bytes = Buffer.alloc(1 << 15, 5);
    const sum = Buffer.alloc(bytes.length, 8);
    let answers = 0;
    for (const delay of fc.sample(fc.integer({ min: 0, max: 20 }), { numRuns: 100, seed: 1 })) {
      const driver = await openMock();
      const add = await buildAction(driver, "add");
      const load = async () => {
        for (; ; answers++) expect((await addOnDevice(driver, add, bytes, 3)).equals(sum)).to.equal(true);
      };
      const losses = [load(), load(), load()].map((stream) =>
        expectRejection(stream, "DEVICE_LOST", /signal 9/),
      );
      await sleep(delay);
      process.kill(driver.processId, "SIGKILL");
      await Promise.all(losses);
    }
    expect(answers).to.be.above(0);
    expect(holdings()).to.deep.equal(before);
  });

  it("leaves nothing when Node is killed during a hung kernel", async () => {
    const { client, worker } = await startClient("hang");
    await until(() => livingMembers(worker).length === 2);
    client.kill("SIGKILL");
    await until(() => livingMembers(worker).length === 0);
  });

  for (const signal of ["SIGINT", "SIGTERM"]) {
    it(`keeps the worker through a ${signal} to Node's process group`, async () => {
      const { client, outcome } = await startClient("drain");
      process.kill(-client.pid, signal);
      expect(await outcome).to.deep.equal({ code: 0, stderr: "" });
    });
  }

  it("starts workers under a hail of signals to Node's process group", async () => {
    const { outcome } = await startClient("hail");
    expect(await outcome).to.deep.equal({ code: 0, stderr: "" });
  });

  it("serves several threads while others are terminated in mid-call", async () => {
    const [hung, busy, ...others] = await Promise.all(["hang", "churn", "forget", "forget"].map(startThread));
    await until(() => livingMembers(hung.worker).length === 2);
    await Promise.all([hung.thread.terminate(), busy.thread.terminate()]);
    expect(await Promise.all(others.map(({ exit }) => exit))).to.deep.equal([[0], [0]]);
    await until(() => livingMembers(hung.worker).length === 0);
    expect(holdings().children).to.equal(before.children);
  });
});

describe("a board is closed", () => {
  const scratch = useScratch();
  const isClosed = () =>
    existsSync(process.env.MOCK_CLOSINGS) &&
    readFileSync(process.env.MOCK_CLOSINGS, "utf8") === "closed\nclosed\n";

  /** Lets the call of the scenario "dawdle" finish, but only a while after `hangUp`. */
  async function finishCallAfter(worker, hangUp) {
    await until(() => livingMembers(worker).length === 2);
    const child = livingMembers(worker).find(({ id }) => id !== worker);
    const hungUp = hangUp();
    await sleep(100);
    process.kill(child.id, "SIGKILL");
    await hungUp;
    await until(() => livingMembers(worker).length === 0);
  }

  beforeEach(() => {
    process.env.MOCK_CLOSINGS = join(scratch.folder, "closings");
  });

  it("by the time that close resolves", async () => {
    await (await openMock()).close();
    expect(isClosed()).to.equal(true);
  });

  for (const scenario of ["forget", "exit"]) {
    it(`when a script ends with it open (${scenario})`, async () => {
      const { worker, outcome } = await startClient(scenario);
      expect(await outcome).to.deep.equal({ code: 0, stderr: "" });
      await until(() => livingMembers(worker).length === 0);
      expect(isClosed()).to.equal(true);
    });
  }

  it("when Node is killed during a call", async () => {
    const { client, worker } = await startClient("dawdle");
    await finishCallAfter(worker, () => client.kill("SIGKILL"));
    expect(isClosed()).to.equal(true);
  });

  it("when its thread is terminated during a call", async () => {
    const { thread, worker } = await startThread("dawdle");
    await finishCallAfter(worker, () => thread.terminate());
    expect(isClosed()).to.equal(true);
  });

  it("when the worker itself gets SIGTERM", async () => {
    const driver = await openMock();
    process.kill(driver.processId, "SIGTERM");
    await driver.connection.ended;
    await expectRejection(driver.wait(), "DEVICE_LOST", /A signal asked the worker to end/);
    expect(isClosed()).to.equal(true);
  });

  it("after an error that the worker did not expect", async () => {
    await expectRejection(perform(await openMock(), "throw"), "DEVICE_LOST", /code 1.*unheard of/s);
    expect(isClosed()).to.equal(true);
  });
});
