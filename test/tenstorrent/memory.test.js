import { expect } from "chai";
import { placeSlots } from "#lib/backends/tenstorrent/placement.js";
import { DTYPES } from "#lib/graph/dtype.js";
import { bytesOf } from "#lib/graph/shape.js";
import { broadcastView } from "#lib/graph/view.js";
import { Card, onEachBackend } from "./card.js";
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
        const back = await backend.surrender(await backend.upload(bytes.slice().buffer, { dtype, shape }));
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

describe("Placing a plan's slots", () => {
  it("lets the temporaries of a long chain take turns in two buffers", () => {
    const slots = new Array(100).fill(MEGABYTE);
    const at = (slot) => whole(slot, MEGABYTE.dtype, MEGABYTE.shape);
    const kernels = slots
      .slice(1)
      .map(({ shape }, slot) => ({ shape, body: loadOf(at(slot)), output: at(slot + 1) }));
    const { allocations, allocationOf } = placeSlots({ slots, inputs: 1, kernels, outputs: [50, 99] });
    expect(allocations).to.have.length(3);
    for (let slot = 51; slot < 100; slot++) {
      expect(allocationOf.get(slot)).to.not.be.oneOf([allocationOf.get(50), allocationOf.get(slot - 1)]);
    }
  });
});
