// What running a plan sends to a card's worker, and what stays there.
import { setImmediate as nextTurn } from "node:timers/promises";
import { expect } from "chai";
import { jit, scope, tensor } from "tenstile";
import { loadGenerator } from "tenstile/models";
import { bytesToLastElement, elementsIn } from "#lib/backends/tenstorrent/runtime/small-tensors.js";
import { storageOf } from "#lib/backends/tenstorrent/storage.js";
import { DTYPES } from "#lib/ir/dtype.js";
import { bytesOf } from "#lib/ir/shape.js";
import { Device } from "#lib/runtime/device.js";
import { Session } from "#lib/runtime/session.js";
import { fillDram } from "../driver/programs.js";
import { endlessModel } from "../models/tiny.js";
import { expectRejection } from "../support/compare.js";
import { countedAfterCollecting } from "../support/devices.js";
import { Card, onEachBackend } from "./card.js";

const deviceOf = ({ backend }) => new Device(new Session("card", async () => backend));

/** The messages that `work` sends, the bytes that go either way with them, and the traces that it replays. */
async function trafficOf({ driver }, work) {
  const { connection } = driver;
  const { replays } = driver.counters();
  const traffic = { messages: 0, bytes: 0 };
  const send = connection.send.bind(connection);
  connection.send = (request) => {
    traffic.messages++;
    for (const part of [request.message, request.upload, request.download])
      traffic.bytes += part?.length ?? 0;
    return send(request);
  };
  try {
    await work();
  } finally {
    delete connection.send;
  }
  return { ...traffic, replays: driver.counters().replays - replays };
}

/** Two kernels, with a temporary between them. */
const lookUpTwice = (table, indices) => table.gather(table.gather(indices).neg());

onEachBackend("A jitted function", (card) => {
  let device;
  let table;
  const integers = (values) => tensor(values, { dtype: "i32", device });
  const call = (fn, ...args) => scope(async () => [...(await fn(...args.map(integers)).take())]);

  before(() => {
    device = deviceOf(card);
    table = integers([0, -2, -3, -1, -9]);
  });

  // What is collected during a test would move its buffers.
  beforeEach(() => countedAfterCollecting(device, nextTurn));

  it("is sent once, and then takes two messages and a trace", async () => {
    const step = jit((indices) => lookUpTwice(table, indices));
    await call(step, [0, 0, 0]);
    await call(step, [0, 0, 0]);
    const traffic = await trafficOf(card, async () => {
      expect(await call(step, [1, 2, 3])).to.deep.equal([-3, -1, -2]);
      expect(await call(step, [3, 0, 1])).to.deep.equal([-2, 0, -3]);
    });
    expect(traffic).to.include({ messages: 4, replays: 2 });
    expect(traffic.bytes).to.be.below(400);
  });

  it("follows its inputs and results to other addresses, and overwrites none that is held", async () => {
    const step = jit(lookUpTwice);
    const tables = [table, integers([-1, -2, -3, -4, 0])];
    const wanted = [
      [-3, -1, -2],
      [-3, -4, 0],
    ];
    const held = [];
    for (const [round, which] of [0, 0, 0, 1, 1, 1, 0, 1, 0, 0].entries()) {
      const result = await scope(() => step(tables[which], integers([1, 2, 3]))).eval();
      if (round % 4 === 2) held.push([result, which]);
      else expect([...(await result.take())]).to.deep.equal(wanted[which]);
    }
    for (const [result, which] of held) expect([...(await result.take())]).to.deep.equal(wanted[which]);
  });

  it("reports an index that is out of range from a trace, keeps its input, and goes on", async () => {
    const step = jit((indices) => lookUpTwice(table, indices));
    for (let round = 0; round < 3; round++) await call(step, [0, 0, 0]);
    const indices = integers([1, 4, 3]);
    const { replays } = await trafficOf(card, () =>
      expectRejection(step(indices).eval(), "OUT_OF_RANGE", /9/),
    );
    expect(replays).to.equal(1);
    expect(await indices.toArray()).to.deep.equal([1, 4, 3]);
    expect(await call(step, [1, 2, 3])).to.deep.equal([-3, -1, -2]);
  });

  it("leaves the worker when it is collected, as an eager plan does at once", async () => {
    const plansLeft = async () => {
      await countedAfterCollecting(device, nextTurn);
      await card.driver.wait();
      return card.driver.counters().plans;
    };
    const before = await plansLeft();
    await call((indices) => lookUpTwice(table, indices), [1, 2, 3]);
    expect(card.driver.counters().plans).to.equal(before);
    await call(
      jit((indices) => lookUpTwice(table, indices)),
      [1, 2, 3],
    );
    expect(card.driver.counters().plans).to.equal(before + 1);
    expect(await plansLeft()).to.equal(before);
  });
});

describe("Plans on the emulator", () => {
  const card = new Card();
  before(() => card.open("emulator:wormhole", { hostBytes: 2 ** 25 }));
  after(() => card.backend.close());

  it("decode a token in 2 messages and 4 KB", async () => {
    const model = await loadGenerator(await endlessModel(), { device: deviceOf(card) });
    const generating = (maxTokens) =>
      trafficOf(card, async () => {
        for await (const _ of model.generate("another", { maxTokens }));
      });
    await generating(3);
    const [short, long] = [await generating(3), await generating(7)];
    expect((long.messages - short.messages) / 4).to.equal(2);
    expect((long.bytes - short.bytes) / 4).to.be.within(1, 4096);
    expect(long.replays - short.replays).to.be.at.least(3);
    await model.close();
  });

  it("carry every bit of small tensors there and back", async () => {
    const { backend } = card;
    for (const dtype of Object.keys(DTYPES).filter(backend.target.holds)) {
      for (const shape of [[], [17], [33], [17, 1], [2, 16, 33], [35, 17]]) {
        const type = { dtype, shape };
        const bytes = Uint8Array.from({ length: bytesOf(type) }, (_, at) =>
          dtype === "bool" ? at % 2 : 41 * at + 7,
        );
        const idle = await backend.prepare({ slots: [type], inputs: 1, kernels: [], outputs: [0] });
        const [buffer] = await idle.run([backend.stage(bytes.slice().buffer, type)]);
        const start = await card.driver.peek([
          { buffer: buffer.id, bytes: bytesToLastElement(storageOf(type)) },
        ]);
        expect(new Uint8Array(elementsIn(start, type)), `${dtype}[${shape}]`).to.deep.equal(bytes);
        expect(new Uint8Array(await backend.take(buffer)), `${dtype}[${shape}]`).to.deep.equal(bytes);
      }
    }
  });

  it("keep a small input that found no room, and run once there is some", async () => {
    const device = deviceOf(card);
    const [table, indices] = [
      [0, -2, -3, -1, -9],
      [1, 2, 3],
    ].map((values) => tensor(values, { dtype: "i32", device }));
    const step = jit(lookUpTwice);
    await scope(() => step(table, tensor([0, 1, 0], { dtype: "i32", device })).eval());
    const ballast = await fillDram(card.driver);
    await expectRejection(step(table, indices).eval(), "OUT_OF_MEMORY");
    expect(await indices.toArray()).to.deep.equal([1, 2, 3]);
    for (const buffer of ballast) card.driver.free(buffer);
    expect(await step(table, indices).toArray()).to.deep.equal([-3, -1, -2]);
  });

  it("are sent again once more than the worker keeps have run", async () => {
    const device = deviceOf(card);
    const x = tensor([1, 2], { dtype: "i32", device });
    const steps = Array.from({ length: 130 }, () => jit((y) => y.neg()));
    for (const step of [...steps, steps[0]]) expect([...(await step(x).take())]).to.deep.equal([-1, -2]);
    expect(card.driver.counters().plans).to.equal(128);
  });
});
