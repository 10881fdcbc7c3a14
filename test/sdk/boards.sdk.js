// The worker as a board starts it, on the real SDK, with the SDK's mock or a made-up kernel driver for the board.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect } from "chai";
import { findCards } from "#lib/backends/tenstorrent/driver/cards.js";
import { boardWorker } from "#lib/backends/tenstorrent/driver/metalium.js";
import { attachDriver, openWorkerDriver } from "#lib/backends/tenstorrent/driver/worker.js";
import { findTestSdk } from "#lib/backends/tenstorrent/sdk/find.js";
import { requireWorker } from "#lib/backends/tenstorrent/sdk/worker-build.js";
import { cachePath } from "#lib/files/cache.js";
import { addBoard, useScratch, writeFiles } from "../driver/scratch.js";
import { expectRejection } from "../support/compare.js";

const sdk = findTestSdk();
const command = requireWorker(sdk);
const CACHE = cachePath();

/** It answers LOCK_CTL, as tt-kmd does while some program holds lock 20. */
const KERNEL_DRIVER = `extern "C" int ioctl(int, unsigned long call, unsigned char* bytes) {
  if (call != 0xFA08 || bytes[0] != 4 || bytes[4] != 2) return -1;
  bytes[12] = bytes[8] == 20 ? 2 : 0;
  return 0;
}`;

const link = (first, second, channel) => [
  { chip: first, chan: channel[0] },
  { chip: second, chan: channel[1] },
];

function p300(chips) {
  const harvesting = (chip) => ({
    noc_translation: true,
    harvest_mask: 3,
    dram_harvesting_mask: 0,
    eth_harvesting_mask: 0x120,
    pcie_harvesting_mask: 2 - chip,
  });
  const each = (make) => Object.fromEntries(chips.map((chip) => [chip, make(chip)]));
  return {
    arch: each(() => "blackhole"),
    chips: {},
    chips_with_mmio: chips.map((chip) => ({ [chip]: chip })),
    ethernet_connections: chips.length === 2 ? [link(0, 1, [2, 9]), link(0, 1, [3, 8])] : [],
    harvesting: each(harvesting),
    asic_locations: each((chip) => chip),
    boards: [[{ board_id: "0x46000000001" }, { board_type: "p300" }, { chips }]],
  };
}

const N300 = {
  arch: { 0: "wormhole_b0", 1: "wormhole_b0" },
  chips: { 0: [0, 0, 0, 0], 1: [1, 0, 0, 0] },
  chips_with_mmio: [{ 0: 0 }],
  ethernet_connections: [link(0, 1, [8, 0]), link(0, 1, [9, 1])],
  harvesting: {
    0: { noc_translation: true, harvest_mask: 3 },
    1: { noc_translation: true, harvest_mask: 65 },
  },
  boards: [[{ board_id: "0x0100014000000001" }, { board_type: "n300" }, { chips: [0, 1] }]],
};

describe("the SDK's worker for a board", () => {
  const scratch = useScratch();

  /** Opens every chip of the made-up machine's first board, and gives their grids. */
  async function gridsOn(cluster, env) {
    // JSON is YAML.
    writeFiles(scratch.folder, { "cluster.yaml": JSON.stringify(cluster) });
    const standIn = {
      TT_METAL_MOCK_CLUSTER_DESC_PATH: join(scratch.folder, "cluster.yaml"),
      TT_VISIBLE_DEVICES: undefined,
    };
    const cards = findCards(scratch.folder);
    process.env.TENSTILE_CACHE = CACHE;
    const connection = await boardWorker(sdk, cards[0].board, { ...standIn, ...env })([]);
    const drivers = await Promise.all(cards.map((card) => attachDriver(connection, card.indexOnBoard, {})));
    await Promise.all(drivers.map((driver) => driver.close()));
    return drivers.map(({ info: { grid } }) => `${grid.columns}x${grid.rows}`);
  }

  it("opens both chips of an n300", async () => {
    addBoard(scratch.folder, 0, "01", "n300");
    expect(await gridsOn(N300)).to.deep.equal(["8x7", "8x7"]);
  });

  it("opens both chips of a p300", async () => {
    addBoard(scratch.folder, 0, "01", "p300c");
    addBoard(scratch.folder, 1, "02", "p300c");
    expect(await gridsOn(p300([0, 1]))).to.deep.equal(["11x10", "11x10"]);
  });

  it("opens one chip of a p300, which the SDK refuses unless it is told the mesh", async () => {
    addBoard(scratch.folder, 0, "01", "p300c");
    await expectRejection(
      gridsOn(p300([0]), { TT_MESH_GRAPH_DESC_PATH: undefined }),
      "DEVICE_LOST",
      /CUSTOM cluster/,
    );
    expect(await gridsOn(p300([0]))).to.deep.equal(["11x10"]);
  });

  describe("with nothing in the card's place", () => {
    const start = (env) => {
      writeFiles(scratch.folder, { device: "" });
      const args = ["1", join(scratch.folder, "device")];
      // No card of this machine's could be opened, were the worker to try.
      return openWorkerDriver({
        command,
        args,
        env: { TT_METAL_RUNTIME_ROOT: sdk.root, TT_VISIBLE_DEVICES: "", ...env },
      });
    };

    it("refuses the test SDK's root, and no root", async () => {
      for (const env of [{}, { TT_METAL_SIMULATOR: "" }, { TT_METAL_RUNTIME_ROOT: undefined }])
        await expectRejection(start(env), "UNSUPPORTED", /A card needs a runtime root that was not changed/);
    });

    it("refuses a chip whose lock in the kernel driver is taken", async () => {
      const library = join(scratch.folder, "kernel-driver.so");
      execFileSync(process.env.CXX ?? "c++", ["-shared", "-fPIC", "-xc++", "-", "-o", library], {
        input: KERNEL_DRIVER,
      });
      await expectRejection(
        start({ LD_PRELOAD: library }),
        "DEVICE_BUSY",
        /device is in use by another program/,
      );
    });
  });
});
