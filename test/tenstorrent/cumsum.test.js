import { expect } from "chai";
import * as tt from "tenstile";
import { expectElements, expectReference, randomTensor } from "../support/compare.js";
import { onEachCard, sharedDevice } from "../support/devices.js";
import { launchesOf, onEachBackend } from "./card.js";

/** Their sums are exact in f32, in any order. */
const WHOLE = { low: -9, high: 10, whole: true };

onEachCard("Running totals", (on) => {
  let device;
  before(async () => {
    device = await sharedDevice(on.name, { strict: true });
  });

  it("carry from tile to tile along each kind of axis", async () => {
    for (const dtype of ["f32", "i32"]) {
      const x = randomTensor([3, 37, 70], { ...WHOLE, dtype, device });
      for (const axis of [0, 1, 2]) await expectReference(x.cumsum(axis), { ulps: 0 });
    }
  });

  it("carry from core to core along each kind of axis", async () => {
    for (const [shape, axis] of [
      [[2, 5, 2201], 2],
      [[2201, 35], 0],
      [[67, 2, 3], 0],
      [[2201], 0],
    ]) {
      const y = randomTensor(shape, { ...WHOLE, device }).cumsum(axis);
      expect((await tt.explain(y)).kernels[0].notes).to.include("it takes 2 launches");
      await expectReference(y, { ulps: 0 });
    }
  });

  it("round narrow floats once, and keep all the bits of integers", async () => {
    for (const dtype of ["bf16", "f16", "f8e5m2"])
      await expectReference(randomTensor([2, 2201], { ...WHOLE, dtype, device }).cumsum(1), { ulps: 0.5 });
    const large = randomTensor([2201], { low: 1e6, high: 2e6, dtype: "u32", device });
    await expectReference(large.cumsum(0), { ulps: 0 });
  });

  it("let an infinity or a NaN reach only the totals from there on", async () => {
    const terms = Object.assign(new Array(50).fill(1), { 19: Infinity, 41: -Infinity });
    const totals = terms
      .map((_, at) => at + 1)
      .fill(Infinity, 19)
      .fill(NaN, 41);
    await expectElements(tt.tensor(terms, { device }).cumsum(0), totals);
    await expectElements(tt.tensor(terms, { shape: [50, 1], device }).cumsum(0), totals);
  });
});

onEachBackend(
  "Running totals",
  (card) => {
    it("spread a row of 128,000 over the grid", async () => {
      const { rows, columns } = card.driver.info.grid;
      const launches = await launchesOf(card, (device) =>
        expectReference(randomTensor([1, 128_000], { ...WHOLE, device }).cumsum(1), { ulps: 0 }),
      );
      expect(launches).to.have.length(2);
      for (const { busyCores } of launches) expect(busyCores).to.be.at.least(0.95 * rows * columns);
    });
  },
  /^emulator:/,
);
