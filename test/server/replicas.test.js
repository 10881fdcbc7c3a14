import { existsSync } from "node:fs";
import { rename } from "node:fs/promises";
import { expect } from "chai";
import { tinyModel } from "../models/tiny.js";
import { until, workersOf } from "../support/leaks.js";
import { serve } from "./support.js";

const TEXTS = ["a cat", "a dog", "a cow", "a hen", "a fox", "a bee"];
const TIMEOUT_MS = 2000;

describe("a server on several emulated chips", () => {
  let server, model, wanted;
  const health = async () => (await server.get("/health")).body;
  const reloads = async () => (await health()).replicas.reduce((sum, replica) => sum + replica.reloads, 0);
  const expectRightAnswer = async () =>
    expect((await server.post("/embed", { inputs: TEXTS })).body).to.deep.equal(wanted);

  before(async function () {
    if (process.platform !== "linux") this.skip();
    model = await tinyModel("bert");
    const chips = ["--device", "emulator:wormhole", "--device", "emulator:wormhole"];
    server = await serve([
      "--model",
      model,
      ...chips,
      "--max-batch-tokens",
      "1",
      "--timeout-ms",
      `${TIMEOUT_MS}`,
    ]);
    wanted = (await server.post("/embed", { inputs: TEXTS })).body;
  });

  after(() => server?.stop());

  it("has a replica on each, and shares the batches out", async () => {
    expect(wanted).to.have.length(TEXTS.length);
    expect(workersOf(server.pid)).to.have.length(2);
    for (const replica of [0, 1])
      expect(await server.metric(`tenstile_batches_total{replica="${replica}"`)).to.be.above(0);
  });

  it("loses no request when every chip is killed", async () => {
    for (const chip of workersOf(server.pid)) process.kill(chip, "SIGKILL");
    await expectRightAnswer();
    await until(async () => (await reloads()) >= 2 && (await health()).status === "ok");
    expect(server.log()).to.match(/Replica 0 on emulator:wormhole: reloading/);
  });

  it("moves the work of a chip that hangs", async () => {
    process.kill(workersOf(server.pid)[0], "SIGSTOP");
    await expectRightAnswer();
    await until(async () => (await reloads()) >= 3 && (await health()).status === "ok");
    expect(server.log()).to.include(`did not answer within ${TIMEOUT_MS} ms`);
  });

  it("notices a death while idle, and reports a replica that will not load while the other serves", async () => {
    await rename(model, `${model}-away`);
    process.kill(workersOf(server.pid)[0], "SIGKILL");
    const failed = await until(async () => (await health()).replicas.find(({ state }) => state === "failed"));
    expect(failed.error).to.include(model);
    expect((await health()).status).to.equal("degraded");
    await expectRightAnswer();
  });

  it("answers 503 with none left, and recovers by itself", async () => {
    for (const chip of workersOf(server.pid)) process.kill(chip, "SIGKILL");
    expect((await server.post("/embed", { inputs: "a" })).status).to.equal(503);
    expect((await server.get("/health")).status).to.equal(503);
    await rename(`${model}-away`, model);
    await until(async () => (await health()).status === "ok");
    await expectRightAnswer();
  });

  it("leaves no chip's process behind", async () => {
    const chips = workersOf(server.pid);
    expect(chips).to.have.length(2);
    expect(await server.stop()).to.equal(0);
    expect(chips.filter((chip) => existsSync(`/proc/${chip}`))).to.deep.equal([]);
  });
});
