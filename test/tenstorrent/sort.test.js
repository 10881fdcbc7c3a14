import { expect } from "chai";
import * as tt from "tenstile";
import { randomTensor } from "../support/compare.js";
import { onEachCard, sharedDevice } from "../support/devices.js";
import { launchesOf, onEachBackend } from "./card.js";

const compare = (a, b) => Number.isNaN(a) - Number.isNaN(b) || (a > b) - (a < b);

/** Checks the whole of each row in ascending order, or with `k` its largest. */
async function expectSorted(x, k) {
  const length = x.shape.at(-1);
  const elements = Array.from(await x.data(), Number);
  const order = [];
  const sorted = [];
  for (let start = 0; start < elements.length; start += length) {
    const row = elements.slice(start, start + length);
    for (const index of [...row.keys()].sort((a, b) => compare(row[a], row[b]) * (k ? -1 : 1)).slice(0, k)) {
      order.push(index);
      sorted.push(row[index]);
    }
  }
  const { values, indices } = k ? x.topK(k) : { values: x.sort(), indices: x.argsort() };
  expect(Array.from(await indices.data())).to.deep.equal(order);
  expect(Array.from(await values.data(), Number)).to.deep.equal(sorted);
}

/** With many ties. */
const scores = (shape, device) => randomTensor(shape, { low: -300, high: 300, whole: true, device });

onEachCard("A sorting network", (on) => {
  let device;
  before(async () => {
    device = await sharedDevice(on.name, { strict: true });
  });

  it("sorts rows that share a tile, fill one, and take several launches", async () => {
    for (const shape of [[5, 1], [2, 35, 19], [1024], [3, 1025], [1, 4100]])
      await expectSorted(scores(shape, device));
  });

  it("finds fewer largest than a tile holds, and more", async () => {
    for (const [shape, k] of [
      [[40, 100], 1],
      [[3, 1000], 7],
      [[2, 4100], 50],
      [[4100], 1024],
      [[4100], 1025],
    ])
      await expectSorted(scores(shape, device), k);
  });

  const EXTREMES = {
    f32: [NaN, 0, -0, -NaN, Infinity, 1e-40, -Infinity, -1e-40, -0, 3.4e38, -3.4e38, 0, NaN],
    bf16: [NaN, 0, -0, Infinity, -1.5, -Infinity, 1.5, -0, NaN],
    f16: [NaN, 65504, -0, 6e-8, 0, -Infinity],
    f8e4m3: [448, NaN, -448, 0.5, 0],
    i32: [2 ** 31 - 1, 0, -(2 ** 31), -1, 1, 2 ** 31 - 1, -(2 ** 31) + 1, -(2 ** 31), 0x7fc00001, 0x7fc00000],
    u32: [2 ** 32 - 1, 0, 2 ** 31, 2 ** 31 - 1, 1, 2 ** 32 - 1, 0],
    i8: [127, -128, 0, -1, 127],
    bool: [1, 0, 1, 0, 0],
  };
  for (const [dtype, values] of Object.entries(EXTREMES)) {
    it(`keeps the extremes of ${dtype} exact, and ahead of the padding`, async () => {
      const x = tt.tensor(values, { dtype, device });
      await expectSorted(x);
      await expectSorted(x, values.length);
    });
  }

  it("puts a NaN last whatever its sign", async () => {
    const x = tt.tensor(new Float32Array(Uint32Array.of(0xffc00000, 0x7fffffff, 0xff800001, 0).buffer), {
      device,
    });
    expect(await x.argsort().toArray()).to.deep.equal([3, 0, 1, 2]);
  });

  it("takes a modelled time that grows as n log^2 n, and far less for a few largest", async () => {
    const secondsFor = async (length, work) =>
      (await tt.explain(tt.jit(work)(tt.zeros([64, length], { device })))).kernels.at(-1).model.leastSeconds;
    const [short, long] = [
      await secondsFor(2 ** 14, (x) => x.sort()),
      await secondsFor(2 ** 20, (x) => x.sort()),
    ];
    expect(long / short).to.be.within(64, 2 * 64 * (20 / 14) ** 2);
    expect(await secondsFor(2 ** 20, (x) => x.topK(50).values)).to.be.below(long / 4);
  });
});

onEachBackend(
  "Sorting",
  (card) => {
    it("spreads a row of 128,000 over the grid", async () => {
      const coresFor = async (k) => {
        const launches = await launchesOf(card, (device) => expectSorted(scores([1, 128_000], device), k));
        return launches.map(({ busyCores }) => busyCores).slice(1, -2);
      };
      expect(await coresFor(128_000)).to.deep.equal(new Array(28).fill(64));
      expect(await coresFor(50)).to.deep.equal([64, 32, 16, 8, 4, 2, 1]);
    });

    it("spreads many short rows over the grid", async () => {
      const { rows, columns } = card.driver.info.grid;
      const launches = await launchesOf(card, (device) =>
        scores([rows * columns * 32, 32], device)
          .sort()
          .eval(),
      );
      expect(launches.map(({ busyCores }) => busyCores)).to.deep.equal(new Array(3).fill(rows * columns));
    });
  },
  /^emulator:/,
);
