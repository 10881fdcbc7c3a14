// Kills the emulator's worker again and again, at seeded moments, while several callers keep it busy.
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "chai";
import fc from "fast-check";
import * as tt from "tenstile";
import { tinyModel } from "../models/tiny.js";
import { serve } from "../server/support.js";
import { expectRejection } from "../support/compare.js";
import { holdings, until, withWorker, workersOf } from "../support/leaks.js";
import { KILLS, WORKER_DEVICES } from "./support.js";

const DEVICE = "emulator:wormhole";
const SEED = Number(process.env.TENSTILE_TEST_SEED ?? 1);

const moments = (longestMs) =>
  fc.sample(fc.noBias(fc.record({ delayMs: fc.nat(longestMs), pick: fc.nat() })), {
    numRuns: KILLS,
    seed: SEED,
  });

/** Uploads, multiplies and downloads small whole numbers, which are exact, and new each time. */
async function computeAndCheck(device, salt) {
  const values = Float32Array.from({ length: 64 * 64 }, (_, index) => (index + salt) % 61);
  const result = await tt.scope(() =>
    tt
      .tensor(values, { shape: [64, 64], device })
      .mul(salt)
      .add(1)
      .data(),
  );
  expect(result.every((value, index) => value === values[index] * salt + 1)).to.equal(true);
}

/** Gives the worker, unless the server has just ended it along with the rest of its replica. */
function kill(worker) {
  try {
    return worker && process.kill(worker, "SIGKILL") && worker;
  } catch (error) {
    expect(error.code).to.equal("ESRCH");
  }
}

describe(`${KILLS} kills of a worker under load`, function () {
  if (!WORKER_DEVICES.includes(DEVICE)) return;
  this.timeout(120_000 + 5000 * KILLS);

  it("give the library no wrong answer, no hang and no leak", async () => {
    const before = holdings();
    let answers = 0;
    for (const { delayMs, pick } of moments(60)) {
      const { device, worker } = await withWorker(() => tt.openDevice(DEVICE));
      // Every other kill may come before the first answer, while kernels are being loaded.
      if (pick % 2 === 0) await computeAndCheck(device, 2);
      const load = async () => {
        for (;;) await computeAndCheck(device, 2 + (++answers % 1000));
      };
      const losses = [load(), load(), load()].map((end) => expectRejection(end, "DEVICE_LOST", /signal 9/));
      await sleep(delayMs);
      process.kill(worker, "SIGKILL");
      await Promise.all(losses);
      await device.close();
    }
    expect(holdings()).to.deep.equal(before);
  });

  describe("behind a server with two replicas of two chips", () => {
    const TEXTS = ["a cat", "a dog and a cow", "a hen", "a bee in a box"];
    const CHIPS = 4;
    let server;

    before(async () => {
      const chips = new Array(CHIPS).fill(`--device=${DEVICE}`);
      const models = ["--model", await tinyModel("bert"), "--model", await tinyModel("llama")];
      server = await serve([...models, ...chips, "--split=2", "--max-batch-tokens=1"]);
    });

    after(() => server?.stop());

    // Without this, connections that are kept open would count as the server's descriptors.
    const alone = { headers: { connection: "close" } };
    async function complete(prompt) {
      const { status, body } = await server.post(
        "/v1/completions",
        { prompt, max_tokens: 3, temperature: 0 },
        alone,
      );
      return { status, body: body.choices ?? body };
    }
    const ask = (text, index) =>
      index < 3 ? server.post("/embed", { inputs: text }, alone) : complete(text);
    const askAll = () => Promise.all(TEXTS.map(async (text, index) => (await ask(text, index)).body));
    const untilEvery = (...states) =>
      until(async () => {
        const { replicas } = (await server.get("/health", alone)).body;
        return replicas.every(({ state }) => states.includes(state));
      });

    /** It does not wait for a reload, so some workers die as they load, and at times both replicas are down. */
    async function killWorkers() {
      const killed = new Set();
      const living = () => workersOf(server.pid).filter((worker) => !killed.has(worker));
      for (const { delayMs, pick } of moments(400)) {
        await untilEvery("ready", "reloading");
        await sleep(delayMs);
        killed.add(await until(() => kill(living().find((_, index, all) => index === pick % all.length))));
      }
      await until(() => living().length === CHIPS);
      await untilEvery("ready");
    }

    it("give its clients no wrong answer, no hang and no leak", async () => {
      const before = holdings(server.pid);
      const wanted = await askAll();
      const counts = { right: 0, unavailable: 0 };
      let isOver = false;
      const clients = TEXTS.map(async (text, index) => {
        while (!isOver) {
          const { status, body } = await ask(text, index);
          // A request is given up once three workers have died under it, or if none has loaded.
          if (status === 503) await sleep(100);
          else expect(body, JSON.stringify(body)).to.deep.equal(wanted[index]);
          counts[status === 503 ? "unavailable" : "right"]++;
        }
      });
      await Promise.all([...clients, killWorkers().finally(() => (isOver = true))]);

      if (KILLS >= 100) console.log(counts);
      expect(await askAll()).to.deep.equal(wanted);
      await until(() => holdings(server.pid).descriptors <= before.descriptors);
      expect(holdings(server.pid).children).to.equal(CHIPS);
      expect(await server.stop()).to.equal(0);
    });
  });
});
