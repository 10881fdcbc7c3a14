import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { examine } from "#lib/cli/doctor.js";
import { addBoard, addSdk, useScratch, writeFiles } from "./scratch.js";

describe("doctor", () => {
  const scratch = useScratch();
  const findings = async () =>
    Object.fromEntries((await examine(scratch.folder)).map((each) => [each.name, each]));

  it("says what to do about each part that a bare machine lacks", async () => {
    const found = await findings();
    expect([found["instruction set"].status, found["C++ compiler"].status]).to.deep.equal(["ok", "ok"]);
    for (const name of ["ttsim", "cards", "kernel driver", "hugepages", "worker"]) {
      expect(found[name].status, name).to.equal("missing");
      expect(found[name].advice, name).to.be.a("string");
    }
  });

  it("describes a box that is ready", async () => {
    addBoard(scratch.folder, 0, "01", "n300");
    writeFiles(scratch.folder, {
      "sys/module/tenstorrent/version": "2.4.1\n",
      "sys/kernel/mm/hugepages/hugepages-1048576kB/nr_hugepages": "4\n",
      "proc/mounts": "hugetlbfs /dev/hugepages-1G hugetlbfs rw,relatime,pagesize=1024M 0 0\n",
    });
    const { cards, hugepages, "kernel driver": driver } = await findings();
    expect([cards, driver, hugepages].map(({ status, detail }) => `${status}: ${detail}`)).to.deep.equal([
      "ok: tt:0 (n300 at 0000:01:00.0), tt:1 (n300 at 0000:01:00.0)",
      "ok: tt-kmd 2.4.1",
      "ok: 4 of 1 GiB, mounted",
    ]);
  });

  it("notices a card that has no kernel driver", async () => {
    writeFiles(scratch.folder, { "sys/bus/pci/devices/0000:01:00.0/vendor": "0x1e52\n" });
    expect((await findings()).cards.advice).to.match(/Load the kernel driver/);
  });

  it("warns of an SDK whose compiler does not run, and of a version that was never tried", async () => {
    const root = join(scratch.folder, "libexec/tt-metalium");
    const compiler = "runtime/sfpi/compiler/bin/riscv-tt-elf-g++";
    addSdk(scratch.folder, "0.99.0");
    writeFiles(root, { [compiler]: "#!/bin/sh\necho sfpi\n" });
    process.env.TT_METAL_RUNTIME_ROOT = root;
    expect((await findings()).SDK.detail).to.match(/compiler does not run/);
    chmodSync(join(root, compiler), 0o700);
    expect((await findings()).SDK)
      .to.include({ status: "warning" })
      .and.property("detail")
      .match(/0.99.0.*untried/);
  });

  it("reports a variable that names no SDK as an error", async () => {
    process.env.TT_METAL_HOME = scratch.folder;
    expect((await findings()).SDK)
      .to.include({ status: "error" })
      .and.property("detail")
      .match(/TT_METAL_HOME is/);
  });
});
