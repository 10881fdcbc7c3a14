// From a made-up SDK to the start of a made-up board's worker.
import { spawnSync } from "node:child_process";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { openCardDriver } from "#lib/backends/tenstorrent/driver/metalium.js";
import {
  requireSdk,
  requireSdkWithoutCard,
  TEST_ROOT_MARKER,
  TEST_SDK,
} from "#lib/backends/tenstorrent/sdk/find.js";
import { store } from "#lib/backends/tenstorrent/sdk/store.js";
import { buildWorker } from "#lib/backends/tenstorrent/sdk/worker-build.js";
import { sdk as sdkCommand } from "#lib/cli/sdk.js";
import { cachePath } from "#lib/files/cache.js";
import { addBoard, addSdk, replacePrograms, useScratch, writeFiles } from "../driver/scratch.js";
import { expectRejection } from "../support/compare.js";
import { ROOT } from "../support/process.js";

/** It "builds" a worker that says how it was started, and ends. */
const CMAKE = `[ "$1" = --build ] || exit 0
mkdir "$2"
printf '#!/bin/sh\\necho "$* sees $TT_VISIBLE_DEVICES as [$TT_MESH_GRAPH_DESC_PATH$TT_METAL_ENABLE_L1_DATA_CACHE_RISCVS]"' > "$2/tenstile-metalium"
chmod +x "$2/tenstile-metalium"`;

describe("a made-up box", () => {
  const scratch = useScratch();
  const open = (index) => openCardDriver(index, {}, scratch.folder);

  function install(version) {
    process.env.CMAKE_PREFIX_PATH = scratch.folder;
    return addSdk(scratch.folder, version);
  }

  beforeEach(() => {
    addBoard(scratch.folder, 0, "01", "n300");
    addBoard(scratch.folder, 1, "02", "p300c");
    addBoard(scratch.folder, 2, "03", "p300c");
    replacePrograms(scratch.folder, { cmake: CMAKE });
  });

  it("shows each worker only its own board, whatever mesh or L1 cache the environment asks for", async () => {
    install("0.81.1");
    await buildWorker(requireSdk());
    process.env.TT_MESH_GRAPH_DESC_PATH = "/the/whole/box";
    process.env.TT_METAL_ENABLE_L1_DATA_CACHE_RISCVS = "BR";
    await expectRejection(open(1), "DEVICE_LOST", /\n2 \S+tenstorrent.0 sees 0000:01:00.0 as \[]$/);
    await expectRejection(open(2), "DEVICE_LOST", /\n2 \S+1 \S+2 sees 0000:02:00.0,0000:03:00.0 as \[]$/);
    process.env.TT_VISIBLE_DEVICES = "2";
    await expectRejection(open(0), "DEVICE_LOST", /\n1 \S+2 sees 0000:03:00.0 as \[\S+p150_mesh\S+]$/);
  });

  it("names the packages to install, and uses no SDK that an earlier tenstile left in the cache", async () => {
    await store("tt-metalium-0.50.0", async (prefix) => addSdk(prefix, "0.50.0"));
    const packages =
      /not found.* tt-metalium, tt-metalium-dev and tt-metalium-jit, 0.81.1 .*sfpi.*openmpi-ulfm/;
    await expectRejection(sdkCommand(), "NOT_INSTALLED", packages);
    await expectRejection(open(0), "NOT_INSTALLED", packages);
    expect(requireSdkWithoutCard).to.throw(packages);
  });

  it("names the version needed in place of an older one", async () => {
    install("0.9.0");
    for (const attempt of [sdkCommand, () => open(0)])
      await expectRejection(attempt(), "UNSUPPORTED", /needs TT-Metalium 0.81.1 or later.* is 0.9.0/);
  });

  it("names the MPI and the SFPI that the packages do not bring", async () => {
    const root = install("0.81.1");
    replacePrograms(scratch.folder, {
      cmake: `[ "$1" = -S ] || ! echo "undefined reference to 'MPIX_Comm_revoke'"`,
    });
    await expectRejection(buildWorker(requireSdk()), "NOT_INSTALLED", /Install openmpi-ulfm/);
    rmSync(join(root, "runtime"), { recursive: true });
    await expectRejection(sdkCommand(), "NOT_INSTALLED", /package sfpi 7.89.0/);
  });

  it("never drives a card with the test SDK, nor with its root or its libraries alone", async () => {
    const markRoot = async (prefix) => writeFiles(addSdk(prefix, "0.81.1"), { [TEST_ROOT_MARKER]: "" });
    const prefix = await store(TEST_SDK, markRoot);
    expect(requireSdkWithoutCard()).to.include({ prefix });
    await expectRejection(open(0), "NOT_INSTALLED", /TT-Metalium was not found/);

    writeFiles(scratch.folder, { "clean/tt_metal/file": "", "marked/tt_metal/file": "" });
    writeFiles(scratch.folder, { [`marked/${TEST_ROOT_MARKER}`]: "" });
    install("0.81.1");
    for (const [libraries, root] of [
      [prefix, ""],
      [prefix, join(scratch.folder, "clean")],
      [scratch.folder, join(scratch.folder, "marked")],
    ]) {
      Object.assign(process.env, { CMAKE_PREFIX_PATH: libraries, TT_METAL_RUNTIME_ROOT: root });
      await expectRejection(open(0), "UNSUPPORTED", /must not drive a card/);
    }
  });

  it("gets no test SDK from a wheel with the wrong hash", () => {
    const pip = 'while [ "$1" != --dest ]; do shift; done; mkdir -p "$2"; echo other > "$2/ttnn.whl"';
    replacePrograms(scratch.folder, { python3: pip, micromamba: "" });
    const { status, stderr } = spawnSync(process.execPath, [join(ROOT, "scripts/test-sdk.js")]);
    expect(String(stderr)).to.match(/The wheel of ttnn==0.81.1 has the hash \w{64}, not \w{64}/);
    expect([status, readdirSync(cachePath("sdk"))]).to.deep.equal([1, [`${TEST_SDK}.lock`]]);
  });
});
