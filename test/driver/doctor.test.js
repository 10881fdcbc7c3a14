import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { TEST_ROOT_MARKER, TEST_SDK } from "#lib/backends/tenstorrent/sdk/find.js";
import { store } from "#lib/backends/tenstorrent/sdk/store.js";
import { examine } from "#lib/cli/doctor.js";
import { addBoard, addHugepages, addSdk, addSfpi, useScratch, writeFiles } from "./scratch.js";

describe("doctor", () => {
  const scratch = useScratch();
  const findings = async () =>
    Object.fromEntries((await examine(scratch.folder)).map((each) => [each.name, each]));
  const lineOf = async (name) => {
    const { status, detail, advice } = (await findings())[name];
    return [`${status}: ${detail}`, advice].filter(Boolean).join(" -> ");
  };

  it("says what to do about each part that a bare machine lacks", async () => {
    const found = await findings();
    expect([found["instruction set"].status, found["C++ compiler"].status]).to.deep.equal(["ok", "ok"]);
    for (const name of ["SDK", "ttsim", "cards", "kernel driver", "hugepages", "worker"]) {
      expect(found[name].status, name).to.equal("missing");
      expect(found[name].advice, name).to.be.a("string");
    }
  });

  it("describes a box that is ready, and who has its card open", async () => {
    addBoard(scratch.folder, 0, "01", "n150");
    addHugepages(scratch.folder, 1);
    writeFiles(scratch.folder, {
      "sys/module/tenstorrent/version": "2.10.1\n",
      "sys/class/tenstorrent/tenstorrent!0/tt_fw_bundle_ver": "18.12.0.0\n",
      "proc/driver/tenstorrent/0/pids": "7\n",
      "proc/7/comm": "tt-smi\n",
    });
    const { cards, hugepages, "kernel driver": driver } = await findings();
    expect([cards, driver, hugepages].map(({ status, detail }) => `${status}: ${detail}`)).to.deep.equal([
      "ok: tt:0 (n150 at 0000:01:00.0, firmware 18.12.0.0, open in process 7 (tt-smi))",
      "ok: tt-kmd 2.10.1",
      "ok: 1 of 1 GiB, mounted",
    ]);
  });

  it("asks for two hugepages for an n300, where the SDK looks, unless the IOMMU is on", async () => {
    addBoard(scratch.folder, 0, "01", "n300");
    addHugepages(scratch.folder, 1);
    expect(await lineOf("hugepages")).to.match(/^warning: 1 of the 2 hugepages/);
    addHugepages(scratch.folder, 2, "/mnt/huge");
    expect(await lineOf("hugepages")).to.match(/^warning: .dev.hugepages-1G is not a mount/);
    addHugepages(scratch.folder, 2);
    expect(await lineOf("hugepages")).to.equal("ok: 2 of 1 GiB, mounted");
    addHugepages(scratch.folder, 0);
    writeFiles(scratch.folder, { "sys/bus/pci/devices/0000:01:00.0/iommu_group/type": "DMA-FQ\n" });
    expect(await lineOf("hugepages")).to.match(/^ok: not needed/);
  });

  it("tells a card that has no kernel driver from one that is hidden", async () => {
    writeFiles(join(scratch.folder, "sys/bus/pci/devices/0000:01:00.0"), {
      vendor: "0x1e52",
      device: "0x401e",
    });
    expect(await lineOf("cards")).to.match(/Load the kernel driver/);
    addBoard(scratch.folder, 0, "01", "n150");
    process.env.TT_VISIBLE_DEVICES = "";
    expect(await lineOf("cards")).to.match(/^warning: all hidden, as TT_VISIBLE_DEVICES is empty/);
  });

  it("warns of a version that was never tried, and of a compiler that is another or does not run", async () => {
    const root = addSdk(scratch.folder, "0.99.0");
    process.env.TT_METAL_RUNTIME_ROOT = root;
    expect(await lineOf("SDK")).to.match(/^warning: .*0.99.0.*untried/);
    addSfpi(root, "7.100.0");
    expect(await lineOf("SDK")).to.match(/^warning: .*SFPI 7.100.0 where it asks for 7.89.0/);
    chmodSync(join(root, "runtime/sfpi/compiler/bin/riscv-tt-elf-g++"), 0o600);
    expect(await lineOf("SDK")).to.match(/^warning: .*compiler does not run -> .*sfpi 7.89.0$/);
  });

  it("does not count the test SDK as a card's", async () => {
    await store(TEST_SDK, async (prefix) => writeFiles(addSdk(prefix, "0.81.1"), { [TEST_ROOT_MARKER]: "" }));
    expect(await lineOf("SDK")).to.match(
      /^missing: only the test SDK, which never drives a card.*tt-metalium-dev/,
    );
    expect(await lineOf("worker")).to.equal("missing: not built -> Run: npm run sdk:test");
  });

  it("reports a variable that names no SDK, and an SDK that is too old, as errors", async () => {
    process.env.TT_METAL_HOME = scratch.folder;
    expect(await lineOf("SDK")).to.match(/^error: TT_METAL_HOME is/);
    process.env.TT_METAL_HOME = addSdk(scratch.folder, "0.80.0");
    expect(await lineOf("SDK")).to.match(/^error: tenstile needs TT-Metalium 0.81.1 or later/);
  });
});
