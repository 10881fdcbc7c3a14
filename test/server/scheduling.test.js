// The batcher, the pool and replicas, over threads that the tests answer for.
import { setImmediate } from "node:timers/promises";
import { expect } from "chai";
import { TenstileError } from "tenstile";
import { Batcher } from "#lib/server/batcher.js";
import { Pool } from "#lib/server/pool.js";
import { Replica } from "#lib/server/replica.js";
import { until } from "../support/leaks.js";

const lost = () => new TenstileError("DEVICE_LOST", "The device's worker died");

/** Keeps each batch until the test ends it. A text's output is its first id. */
class HeldThread {
  batches = [];
  opens = true;

  async call(method, { model, inputs }, { signal } = {}) {
    if (method === "load" && !this.opens) throw lost();
    if (method !== "encode") return undefined;
    const names = inputs.map(({ ids }) => ids[0]);
    return new Promise((resolve, fail) =>
      this.batches.push({ model, names, signal, fail, finish: () => resolve(names) }),
    );
  }
}

describe("the server's scheduling", () => {
  let threads, replicas, pool, batcher;

  async function start(chips, maxBatchTokens = 10) {
    threads = Array.from({ length: chips }, () => new HeldThread());
    replicas = threads.map(
      (thread, index) =>
        new Replica(index, { devices: [`tt:${index}`], models: [] }, { batch: thread, generation: thread }),
    );
    await Promise.all(replicas.map((replica) => replica.start()));
    pool = new Pool(replicas, { batch: 1, generation: 2 });
    batcher = new Batcher(pool, maxBatchTokens);
  }

  /** `lengths` gives the tokens of each text, by its name. */
  function submit(lengths, { model = 0, signal = new AbortController().signal } = {}) {
    const inputs = Object.entries(lengths).map(([name, length]) => ({ ids: Array(length).fill(name) }));
    return batcher.submit({ model, inputs }, signal).catch((error) => error);
  }

  async function finishAll({ batches }) {
    await setImmediate();
    for (const batch of batches) await setImmediate(batch.finish());
    return batches.map(({ names }) => names.join(""));
  }

  afterEach(() => Promise.all(replicas.map((replica) => replica.close())));

  it("joins requests up to the count of tokens, one model at a time", async () => {
    await start(1);
    const answers = [
      submit({ a: 2, b: 4 }),
      submit({ x: 1 }, { model: 1 }),
      submit({ c: 4, d: 3 }),
      submit({ e: 30 }),
    ];
    expect(await finishAll(threads[0])).to.deep.equal(["abc", "x", "e", "d"]);
    expect(await Promise.all(answers)).to.deep.equal([["a", "b"], ["x"], ["c", "d"], ["e"]]);
  });

  it("lets a small request overtake a large one", async () => {
    await start(1);
    submit({ a: 10, b: 10, c: 10 });
    submit({ x: 10 });
    expect(await finishAll(threads[0])).to.deep.equal(["a", "x", "b", "c"]);
  });

  it("sends each batch to the least busy replica", async () => {
    await start(3);
    const generations = [await pool.acquire("generation"), await pool.acquire("generation")];
    expect(generations.map(({ replica }) => replica.index)).to.deep.equal([0, 1]);
    for (const name of "ab") {
      submit({ [name]: 1 });
      await finishAll(threads[2]);
    }
    submit({ c: 10, d: 10, e: 10 });
    await setImmediate();
    expect(threads.map(({ batches }) => batches.flatMap(({ names }) => names).join(""))).to.deep.equal([
      "d",
      "e",
      "abc",
    ]);
  });

  it("stops a batch when the last of its clients has gone, and sends no more of theirs", async () => {
    await start(1);
    const clients = [new AbortController(), new AbortController()];
    const answers = [submit({ a: 5 }, clients[0]), submit({ b: 5, c: 5 }, clients[1])];
    await setImmediate();
    const [{ signal }] = threads[0].batches;
    clients[0].abort("gone");
    expect(signal.aborted).to.equal(false);
    clients[1].abort("gone");
    expect(signal.aborted).to.equal(true);
    expect(await Promise.all(answers)).to.deep.equal(["gone", "gone"]);
    expect(await finishAll(threads[0])).to.deep.equal(["ab"]);
  });

  it("gives up on a batch that fails wherever it goes", async () => {
    await start(1);
    const answer = submit({ a: 1 });
    for (const attempt of [0, 1, 2]) (await until(() => threads[0].batches[attempt])).fail(lost());
    expect(await answer).to.include({ code: "DEVICE_LOST" });
  });

  it("neither retries nor reloads after an error that leaves the device alive", async () => {
    await start(1);
    const answer = submit({ a: 1 });
    (await until(() => threads[0].batches[0])).fail(new TenstileError("OUT_OF_MEMORY", "Full"));
    expect(await answer).to.include({ code: "OUT_OF_MEMORY" });
    expect(replicas[0]).to.include({ state: "ready", reloads: 0 });
  });

  it("serves round a board that will not reopen, names tt-smi -r, and takes it back once it opens", async () => {
    await start(2);
    for (const thread of threads) thread.opens = false;
    const answer = submit({ a: 1 });
    (await until(() => threads[0].batches[0])).fail(lost());
    (await until(() => threads[1].batches[0])).finish();
    expect(await answer).to.deep.equal(["a"]);
    expect(replicas[0].state).to.equal("failed");
    expect(replicas[0].error).to.include("worker died").and.include("tt-smi -r");

    const hopeless = submit({ b: 1 });
    (await until(() => threads[1].batches[1])).fail(lost());
    expect(await hopeless).to.include({ status: 503 });

    threads[0].opens = true;
    await until(() => replicas[0].state === "ready");
    expect(replicas[0]).to.include({ error: undefined, reloads: 1 });
  });
});
