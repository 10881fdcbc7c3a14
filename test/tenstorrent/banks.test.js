// Large quantized matrices, which lie by bank of DRAM.
import { expect } from "chai";
import * as tt from "tenstile";
import { bankTeaming } from "#lib/backends/tenstorrent/lower/banks.js";
import { expectElements } from "../support/compare.js";
import { eachTile } from "../support/custom-kernels.js";
import { onEachCard, sharedDevice } from "../support/devices.js";
import { onEachBackend } from "./card.js";

/** Both formats hold these exactly, and so does the sum of their products. */
const wholeNumbers = (length, seed) =>
  Float32Array.from({ length }, (_, at) => (((at * at + seed) % 1009) % 15) - 7);

onEachCard("Weights by bank", (on) => {
  const [outputs, inputs] = [2000, 1050];
  const values = wholeNumbers(outputs * inputs, 1);
  const uploaded = async (format) =>
    tt
      .tensor(values, { shape: [outputs, inputs], device: await sharedDevice("cpu") })
      .to(on.device)
      .quantize(format);

  async function expectProduct(weights, rows, firstOutput = 0) {
    const left = wholeNumbers(rows * inputs, 2);
    const x = tt.tensor(left, { shape: [rows, inputs], dtype: "bf16", device: on.device });
    const product = x.matmul(weights.slice([firstOutput]).transpose(), { precision: "medium" });
    const explanation = String(await tt.explain(product));
    const [actual, columns] = [await product.data(), outputs - firstOutput];
    for (let at = 0; at < actual.length; at += rows > 1 ? 23 : 1) {
      const [row, output] = [Math.floor(at / columns), firstOutput + (at % columns)];
      let sum = 0;
      for (let k = 0; k < inputs; k++) sum += left[row * inputs + k] * values[output * inputs + k];
      if (actual[at] !== sum) expect.fail(`[${row}, ${output}] is ${actual[at]}, not ${sum}`);
    }
    return explanation;
  }

  for (const format of ["bfp8_b", "bfp4_b"]) {
    it(`are read by bank for a few rows, in ${format}`, async () => {
      const weights = await uploaded(format);
      expect(await expectProduct(weights, 1)).to.include("nearest to that bank");
      expect(await expectProduct(weights, 7, 160)).to.include("nearest to that bank");
    });
  }

  it("are read by teams for many rows, and gathered from", async () => {
    const weights = await uploaded("bfp8_b");
    expect(await expectProduct(weights, 150, 1024)).to.not.include("nearest to that bank");
    const rows = [1999, 0, 777];
    await expectElements(
      weights.gather(rows),
      rows.flatMap((row) => [...values.subarray(row * inputs, (row + 1) * inputs)]),
    );
  });

  it("reach a custom kernel row by row", async () => {
    const shape = [22 * 32, 64];
    const plain = tt.tensor(wholeNumbers(shape[0] * shape[1], 3), { shape, device: on.device });
    const copy = tt.customKernel({
      name: "unpack",
      compute: eachTile({
        headers: ["tile_move_copy"],
        start: "compute_kernel_hw_startup(0, 16); copy_init(0);",
        steps: ["copy_tile(0, 0, 0);"],
      }),
      fallback: (x) => x.add(0),
    });
    await expectElements(copy(plain.quantize("bfp4_b")), [...(await plain.data())]);
  });
});

onEachBackend(
  "The readers of banks",
  (card) => {
    it("take only the columns of the bank beside them", () => {
      const { info } = card.driver;
      const { dramBanks, coresNearDram, grid } = info;
      const [one, firstBank] = [{ rows: 1, columns: 1 }, 5];
      const blocking = {
        teams: one,
        team: { rows: 1, columns: 2 * dramBanks },
        block: { rows: 1, columns: 3 },
        patches: one,
        columnStep: dramBanks,
      };
      const columns = 6 * dramBanks;
      const { shares } = bankTeaming([1, 32 * columns], blocking, firstBank, info).walk;
      const distances = shares.flatMap(({ column }, core) => {
        if (column >= 32 * columns) return [];
        const near = coresNearDram[(firstBank + column / 32) % dramBanks];
        return (
          Math.abs(Math.floor(core / grid.columns) - near.row) + Math.abs((core % grid.columns) - near.column)
        );
      });
      expect(distances.toSorted()).to.deep.equal(
        [0, 1].flatMap((distance) => new Array(dramBanks).fill(distance)),
      );
    });
  },
  /^emulator:/,
);
