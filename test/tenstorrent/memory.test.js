import { expect } from "chai";
import * as tt from "tenstile";
import { reference } from "tenstile/passes";
import { shareL1 } from "#lib/backends/tenstorrent/runtime/l1.js";
import { placeSlots } from "#lib/backends/tenstorrent/runtime/placement.js";
import { DTYPES } from "#lib/ir/dtype.js";
import { bytesOf } from "#lib/ir/shape.js";
import { broadcastView } from "#lib/ir/view.js";
import { Weights } from "#lib/nn/weights.js";
import { Device } from "#lib/runtime/device.js";
import { Session } from "#lib/runtime/session.js";
import { ADD } from "../support/custom-kernels.js";
import { onEachCard, sharedDevice } from "../support/devices.js";
import { Card, expectClose, onEachBackend } from "./card.js";
import { loadOf, viewed, whole } from "./kernels.js";

const MEGABYTE = { dtype: "f32", shape: [512, 512] };

onEachBackend("A card's memory", (card) => {
  it("keeps every bit of every dtype that it holds", async () => {
    const { backend } = card;
    for (const dtype of Object.keys(DTYPES).filter(backend.target.holds)) {
      for (const shape of [[], [0, 3], [31], [65_537], [2, 37, 45]]) {
        const patterns = Uint16Array.from({ length: bytesOf({ dtype, shape }) }, (_, at) => at * 40_503);
        const bytes = new Uint8Array(patterns.buffer)
          .slice(0, patterns.length)
          .map((byte) => (dtype === "bool" ? byte & 1 : byte));
        const back = await backend.take(await backend.upload(bytes.slice().buffer, { dtype, shape }));
        expect(Buffer.from(back).equals(bytes), `${dtype}[${shape}]`).to.equal(true);
      }
    }
    expect(backend.stats().liveBytes).to.equal(0);
  });

  const fill = (shape) => {
    const one = viewed(whole(0, "f32", []), (view) => broadcastView(view, shape));
    return card.run({ shape, body: loadOf(one), output: whole(1, "f32", shape) }, [Float32Array.of(7)]);
  };

  it("gives the sizes of a result that cannot fit, and stays usable", async () => {
    const padded = await fill([100_000_000, 1, 1]).catch((error) => error);
    expect(padded.code).to.equal("OUT_OF_MEMORY");
    expect(padded.message).to.match(/needs 409600000000 bytes, and tensors hold 4096 of its \d+/);
    const uncountable = await fill([65_536, 32_768]).catch((error) => error);
    expect(uncountable.message).to.match(
      /has 2147483648 elements, and a tensor on a card may have 2147483647/,
    );
    expect([...(await fill([2]))]).to.deep.equal([7, 7]);
  });
});

describe("A card that fills up", () => {
  const card = new Card();
  before(() => card.open("emulator:wormhole", { hostBytes: 8 * bytesOf(MEGABYTE) }));
  after(() => card.backend.close());
  const upload = () => card.backend.upload(new ArrayBuffer(bytesOf(MEGABYTE)), MEGABYTE);

  it("reclaims dropped buffers", async () => {
    for (let round = 0; round < 30; round++) await upload();
    expect(card.backend.stats().liveBytes).to.be.at.most(8 * bytesOf(MEGABYTE));
  });

  it("refuses when all are held, and has room again once one is freed", async () => {
    const held = [];
    const fillUp = async () => {
      while (held.length < 10) held.push(await upload());
    };
    expect((await fillUp().catch((error) => error))?.code).to.equal("OUT_OF_MEMORY");
    card.backend.free(held.pop());
    await upload();
  });
});

describe("A model's weights", () => {
  const card = new Card();
  before(() => card.open("emulator:wormhole", { hostBytes: bytesOf(MEGABYTE) / 2 }));
  after(() => card.backend.close());

  for (const dtype of ["bfp8_b", "bfp4_b"]) {
    it(`load in ${dtype} on a card with no room for them in f32`, async () => {
      const device = new Device(new Session("card", async () => card.backend));
      const stored = tt.ones(MEGABYTE.shape, { device: await sharedDevice("cpu") });
      const weights = Weights.of("model", [["weight", stored]], { device, dtype });
      const weight = await weights.take("weight", MEGABYTE.shape).eval();
      expect(await weight.gather([511]).data()).to.deep.equal(new Float32Array(512).fill(1));
      weight.dispose();
    });
  }
});

onEachBackend("Temporaries in L1", (card) => {
  it("are read and written through any view, and in products", async () => {
    const device = new Device(new Session("card", async () => card.backend));
    const values = Float32Array.from({ length: 70 * 90 }, (_, at) => (at * at) % 7);
    const work = (x) => {
      const square = x.matmul(x.transpose(), { precision: "high" });
      const rows = square.gather([69, 3, 40]).matmul(x, { precision: "high" });
      return rows
        .transpose()
        .slice([5])
        .max(0)
        .add(square.slice([1], [3]).max());
    };
    const x = tt.tensor(values, { shape: [70, 90], device });
    const wanted = await reference(work(x));
    const before = card.driver.counters().l1ReadBytes;
    expectClose(await work(x).data(), wanted, (at) => 2e-3 * wanted[at]);
    if (before !== undefined) expect(card.driver.counters().l1ReadBytes).to.be.above(before);
  });
});

onEachCard("A custom kernel that takes nearly all of L1", (on) => {
  it("runs between kernels whose temporaries would lie there", async () => {
    const add = tt.customKernel({
      name: "add",
      compute: ADD,
      circularBuffers: { 0: { tiles: 335 } },
      fallback: (a, b) => a.add(b),
    });
    const x = tt.ones([1024, 512], { device: on.device });
    const total = x.cumsum(0).max(1, { keepDims: true });
    expect(await add(total, total).max().toArray()).to.equal(2048);
  });
});

describe("Placing a plan's slots", () => {
  const chain = (types) => {
    const at = (slot) => whole(slot, types[slot].dtype, types[slot].shape);
    const kernels = types
      .slice(1)
      .map(({ shape }, slot) => ({ shape, body: loadOf(at(slot)), output: at(slot + 1) }));
    return { slots: types, inputs: 1, kernels, outputs: [types.length - 1] };
  };

  it("shares L1 between temporaries of several sizes, as far as it reaches", () => {
    const tiles = (count, dtype = "bf16") => ({ dtype, shape: [32, 32 * count] });
    const plan = chain([1, 6, 2, 8, 2, 8, 11, 1].map((count) => tiles(count)).with(5, tiles(3, "f32")));
    const shared = (room) =>
      shareL1(plan, room * 2048, 1).map(({ slots, storage }) => [storage.pages, ...slots.toSorted()]);
    expect(shared(10)).to.have.deep.members([
      [2, 2, 4],
      [8, 1, 3],
    ]);
    expect(shared(1)).to.deep.equal([]);
  });

  it("lets the temporaries of a long chain take turns in two buffers", () => {
    const plan = chain(new Array(100).fill(MEGABYTE));
    const { allocations, allocationOf } = placeSlots({ ...plan, outputs: [50, 99] });
    expect(allocations).to.have.length(3);
    for (let slot = 51; slot < 100; slot++) {
      expect(allocationOf.get(slot)).to.not.be.oneOf([allocationOf.get(50), allocationOf.get(slot - 1)]);
    }
  });
});
