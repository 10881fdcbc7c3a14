import { expect } from "chai";
import { openEmulatorDriver } from "#lib/backends/tenstorrent/driver/emulator.js";
import {
  bitsOf,
  CHIPS,
  download,
  failureOf,
  MATMUL,
  runCompute,
  tileOf,
  upload,
  useEmulator,
} from "./harness.js";
import { BROADCASTER, DOUBLER, edit, insertBefore, run, VALUES } from "./programs.js";

const TILE_BYTES = 4096;

for (const chip of CHIPS) {
  describe(`the emulated ${chip}`, () => {
    const emulator = useEmulator(chip);

    /** The totals that some work adds, and the other counters as it leaves them. */
    async function countersOf(work) {
      const before = emulator.driver.counters();
      await work();
      const isTotal = (name) => !/^(busy|most|least)/.test(name);
      const after = Object.entries(emulator.driver.counters());
      return Object.fromEntries(
        after.map(([name, count]) => [name, isTotal(name) ? count - before[name] : count]),
      );
    }

    it("counts bytes, vector instructions and packed tiles", async () => {
      expect(await countersOf(() => run(emulator.driver, DOUBLER))).to.deep.equal({
        leastNocBytes: 8 * TILE_BYTES,
        mostNocBytes: 8 * TILE_BYTES,
        leastUnpackedBytes: 4 * TILE_BYTES,
        mostUnpackedBytes: 4 * TILE_BYTES,
        leastSweeps: 1,
        mostSweeps: 1,
        dramReadBytes: 4 * TILE_BYTES,
        dramWrittenBytes: 4 * TILE_BYTES,
        l1ReadBytes: 0,
        l1WrittenBytes: 0,
        plans: 0,
        replays: 0,
        nocBytes: 8 * TILE_BYTES,
        reads: 4,
        readBarriers: 4,
        tileProducts: 0,
        // Three set the constant; each of a tile's 32 rows takes a load, a multiply and a store.
        vectorInstructions: 3 + 4 * 32 * 3,
        busyCores: 1,
        leastPackedTiles: 4,
        mostPackedTiles: 4,
        leastTileProducts: 0,
        mostTileProducts: 0,
        leastVectorInstructions: 3 + 4 * 32 * 3,
        mostVectorInstructions: 3 + 4 * 32 * 3,
        leastDramReadBytes: 4 * TILE_BYTES,
        mostDramReadBytes: 4 * TILE_BYTES,
      });
    });

    it("counts a multicast once", async () => {
      expect(await countersOf(() => run(emulator.driver, BROADCASTER))).to.include({
        dramReadBytes: 4 * TILE_BYTES,
        dramWrittenBytes: 12 * TILE_BYTES,
        nocBytes: 20 * TILE_BYTES + 4 * 4,
        busyCores: 3,
      });
    });

    it("counts tile products", async () => {
      const ones = { format: "f32", data: tileOf(bitsOf([1])) };
      const counters = await countersOf(() =>
        runCompute(emulator.driver, MATMUL, [ones, ones], { common: [1, 0, 0] }),
      );
      expect(counters).to.include({ tileProducts: 1, mostTileProducts: 1 });
    });

    it("tells idle cores from busy ones, and the least work from the most", async () => {
      const share = (kernel) => edit(kernel, "tile < 4", "tile < get_absolute_logical_x() % 5");
      const program = share("reader")(
        share("writer")(share("compute")({ ...DOUBLER, cores: { columns: 6, rows: 2 } })),
      );
      const counters = await countersOf(() => run(emulator.driver, program));
      expect(counters).to.include({ busyCores: 8, leastPackedTiles: 1, mostPackedTiles: 4 });
    });

    it("gives each core of the grid, in each launch, variables of its own", async () => {
      const counted = edit("writer", "page(0, 4096, tile)", "page(0, 4096, written++ - 100)");
      const declared = insertBefore("writer", "void kernel_main", "uint32_t written = 100;");
      const program = declared(counted({ ...DOUBLER, cores: emulator.driver.info.grid }));
      for (let launch = 0; launch < 2; launch++) {
        expect(await run(emulator.driver, program)).to.deep.equal(VALUES.map((value) => 2 * value));
      }
    });
  });
}

describe("the emulator's DRAM", () => {
  async function refusal(options, use) {
    const driver = await openEmulatorDriver("wormhole", options);
    try {
      const error = await failureOf(use(driver));
      const small = await upload(driver, VALUES, TILE_BYTES);
      expect(await download(driver, small, VALUES.byteLength)).to.deep.equal(bitsOf(VALUES));
      expect(error.code).to.equal("OUT_OF_MEMORY");
      return error.message;
    } finally {
      await driver.close();
    }
  }

  it("is as large as the chip's, and can be used again once freed", async () => {
    const GIB = 2 ** 30;
    const message = await refusal({ hostBytes: 64 * GIB }, async (driver) => {
      const fill = () => Array.from({ length: 11 }, () => driver.allocate(TILE_BYTES, GIB / TILE_BYTES));
      for (const buffer of fill()) driver.free(buffer);
      driver.free(fill()[3]);
      driver.allocate(TILE_BYTES, GIB / TILE_BYTES);
      await driver.wait();
      driver.allocate(TILE_BYTES, (2 * GIB) / TILE_BYTES);
      await driver.wait();
    });
    expect(message).to.equal(
      `Cannot allocate ${2 * GIB} bytes of DRAM: ${11 * GIB} of the chip's ${12 * GIB} bytes are in use`,
    );
  });

  it("says when the host cannot back it", async () => {
    const message = await refusal({ hostBytes: 100 * TILE_BYTES }, (driver) => {
      driver.allocate(TILE_BYTES, 60);
      driver.allocate(TILE_BYTES, 50);
      return driver.wait();
    });
    expect(message).to.match(
      /204800 bytes .* the host cannot back them\. 245760 bytes are in use, of at most 409600/,
    );
  });
});
