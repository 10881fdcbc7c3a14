// The driver contract on the real SDK. It runs for each simulator that TENSTILE_TEST_DEVICES names.
import { expect } from "chai";
import { openSimulatorDriver } from "#lib/backends/tenstorrent/driver/metalium.js";
import { expectRejection } from "../support/compare.js";
import { NO_ARGUMENTS } from "./mock.js";
import { copyProgram, fillDram, rollCallProgram, SCALE, vectorProgram } from "./programs.js";

/** A simulated chip has more cores than a card, where some are switched off. */
const GRIDS = { wormhole: { columns: 8, rows: 9 }, blackhole: { columns: 13, rows: 10 } };
const TILE = 1024;

const asked = (process.env.TENSTILE_TEST_DEVICES ?? "").split(",");
const bytesOf = (array) => new Uint8Array(array.buffer);
const count = (length) => Uint32Array.from({ length }, (_, index) => index);

for (const [chip, grid] of Object.entries(GRIDS).filter(([name]) => asked.includes(`simulator:${name}`))) {
  describe(`TT-Metalium on simulator:${chip}`, () => {
    const cores = grid.columns * grid.rows;
    const values = Float32Array.from({ length: cores * TILE }, (_, index) => Math.sin(index + 1));
    let driver;

    before(async () => {
      driver = await openSimulatorDriver(chip);
    });

    after(() => driver?.close());

    async function run(program, factor = 1) {
      const [input, output] = [driver.allocate(4 * TILE, cores), driver.allocate(4 * TILE, cores)];
      await driver.write(input, bytesOf(values));
      driver.launch(program, {
        reader: { ...NO_ARGUMENTS, buffers: [input], perCore: count(cores) },
        writer: { ...NO_ARGUMENTS, buffers: [output], perCore: count(cores) },
        compute: { ...NO_ARGUMENTS, common: new Uint32Array(Float32Array.of(factor).buffer) },
      });
      const result = new Float32Array(values.length);
      await driver.read(output, bytesOf(result));
      driver.free(input);
      return result;
    }

    it("describes the chip", () => {
      expect(driver.info).to.deep.include({ chip, grid, sdkVersion: "0.81.1" });
      expect(driver.info.l1Bytes).to.be.within(1300 << 10, 1536 << 10);
    });

    it("computes in f32 on every core, with new arguments at each launch", async () => {
      const program = await driver.build(vectorProgram(grid, SCALE));
      for (const factor of [2, -0.25]) {
        expect(await run(program, factor)).to.deep.equal(values.map((value) => value * factor));
      }
    });

    it("does not mistake a cached kernel for one that unpacks another way", async () => {
      const exact = vectorProgram(grid, "dst_reg[0] = vFloat(dst_reg[0]);");
      const circularBuffers = exact.circularBuffers.map((buffer) => ({ ...buffer, unpackToDst: false }));
      expect(await run(await driver.build(exact))).to.deep.equal(values);
      const [narrowed] = await run(await driver.build({ ...exact, circularBuffers }));
      expect(narrowed)
        .to.be.closeTo(values[0], 2 ** -10)
        .and.not.equal(values[0]);
    });

    it("starts each launch with semaphores at 0, and knows where its cores are", async () => {
      const program = await driver.build(rollCallProgram(grid));
      const common = Uint32Array.of(
        driver.info.nocColumns[grid.columns - 1],
        driver.info.nocRows[grid.rows - 1],
      );
      for (let launch = 0; launch < 2; launch++) {
        const [output, result] = [driver.allocate(4 * TILE, 1), new Uint32Array(TILE)];
        driver.launch(program, {
          reader: NO_ARGUMENTS,
          writer: { buffers: [output], common, perCore: count(cores) },
        });
        await driver.read(output, bytesOf(result));
        expect(result[0]).to.equal(cores);
      }
    });

    it("stays usable after a full device and a kernel that does not compile", async () => {
      driver.allocate(4096, 2 ** 24);
      await expectRejection(driver.wait(), "OUT_OF_MEMORY", /68719476736 bytes/);
      const broken = { ...copyProgram(grid), reader: "void kernel_main() { undeclared(); }" };
      await expectRejection(driver.build(broken), "COMPILE_FAILED", /undeclared/);
      await expectRejection(driver.build(broken), "COMPILE_FAILED", /undeclared/);
      expect(await run(await driver.build(copyProgram(grid)))).to.deep.equal(values);
    });

    it("runs a program that found no room for its code, once there is some", async () => {
      const program = await driver.build(copyProgram(grid));
      const [input, output] = [driver.allocate(4 * TILE, cores), driver.allocate(4 * TILE, cores)];
      const ballast = await fillDram(driver);
      const withBuffer = (buffer) => ({ ...NO_ARGUMENTS, buffers: [buffer], perCore: count(cores) });
      driver.launch(program, { reader: withBuffer(input), writer: withBuffer(output) });
      await expectRejection(driver.wait(), "OUT_OF_MEMORY", /no room for a program's code/);
      for (const buffer of ballast) driver.free(buffer);
      expect(await run(program)).to.deep.equal(values);
    });
  });
}
