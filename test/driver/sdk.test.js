// Finding the SDK and keeping its caches. None of this needs a real one.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  chmodSync,
  existsSync,
  readdirSync,
  statSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "chai";
import { openCardDriver, openSimulatorDriver } from "#lib/backends/tenstorrent/driver/metalium.js";
import { findSdk, TEST_SDK } from "#lib/backends/tenstorrent/sdk/find.js";
import { claimKernelCache, distrust } from "#lib/backends/tenstorrent/sdk/kernel-cache.js";
import { findStored, store } from "#lib/backends/tenstorrent/sdk/store.js";
import { cacheFolder, cachePath } from "#lib/files/cache.js";
import { tryLock } from "#lib/files/lock.js";
import { expectRejection } from "../support/compare.js";
import { addSdk, useScratch, writeFiles } from "./scratch.js";

describe("finding the SDK", () => {
  const scratch = useScratch();

  it("takes the variables in order: runtime root, home, prefix path", () => {
    const [installed, checkout, listed] = ["installed", "checkout", "listed"].map((name) =>
      join(scratch.folder, name),
    );
    addSdk(installed, "0.81.1");
    addSdk(join(checkout, "build"), "0.80.0", checkout);
    addSdk(listed, "0.82.0");

    process.env.CMAKE_PREFIX_PATH = `/nowhere:${listed}`;
    expect(findSdk()).to.include({ version: "0.82.0", prefix: listed });
    process.env.TT_METAL_HOME = checkout;
    expect(findSdk()).to.deep.equal({ version: "0.80.0", prefix: join(checkout, "build"), root: checkout });
    process.env.TT_METAL_RUNTIME_ROOT = join(installed, "libexec/tt-metalium");
    expect(findSdk()).to.include({ version: "0.81.1", prefix: installed });
  });

  it("keeps the packages' own root when TT_METAL_HOME names sources that were not built", () => {
    const root = addSdk(scratch.folder, "0.81.1");
    writeFiles(scratch.folder, { "sources/tt_metal/README.md": "" });
    process.env.CMAKE_PREFIX_PATH = scratch.folder;
    process.env.TT_METAL_HOME = join(scratch.folder, "sources");
    expect(findSdk()).to.include({ root });
  });

  it("says what to do when ttsim, the worker or the card is missing", async () => {
    await expectRejection(openSimulatorDriver("wormhole"), "NOT_INSTALLED", /TENSTILE_TTSIM.*libttsim_wh.so/);
    writeFiles(scratch.folder, { "libttsim_wh.so": "" });
    addSdk(scratch.folder, "0.81.1");
    Object.assign(process.env, { TENSTILE_TTSIM: scratch.folder, CMAKE_PREFIX_PATH: scratch.folder });
    await expectRejection(openSimulatorDriver("wormhole"), "NOT_INSTALLED", /not built.*npx tenstile sdk/);
    await expectRejection(openCardDriver(99), "DEVICE_NOT_FOUND", /no tt:99.*doctor/);
  });
});

describe("a lock", () => {
  const scratch = useScratch();

  it("leaves the event loop running while its file is slow to open", async () => {
    // Opening a FIFO blocks until its other end is opened.
    const path = join(scratch.folder, "fifo");
    execFileSync("mkfifo", [path]);
    const locking = tryLock(path);
    await sleep(10);
    const reader = await open(path, "r");
    await Promise.all([(await locking).release(), reader.close()]);
  });
});

describe("the SDK's caches", () => {
  useScratch();

  it("are private, and are refused where others can write", () => {
    expect(statSync(cacheFolder("sdk")).mode & 0o777).to.equal(0o700);
    chmodSync(cachePath("sdk"), 0o777);
    expect(() => cacheFolder("sdk", "kernels")).to.throw(/another user can write/);
    expect(() => findStored("worker")).to.throw(/another user can write/);
  });

  it("make a folder once, however many ask at a time", async () => {
    let made = 0;
    const make = () => sleep(20).then(() => made++);
    await Promise.all([store("part", make), store("part", make), store("part", make)]);
    expect(made).to.equal(1);
  });

  it("keep nothing of a folder whose maker was killed, or met a full disk", async () => {
    const script = `const { store } = await import(process.argv[1]);
      await store("part", async (folder) => {
        (await import("node:fs")).writeFileSync(folder + "/half", "");
        process.kill(process.pid, "SIGKILL");
      });`;
    await once(
      spawn(process.execPath, [
        "--input-type=module",
        "-e",
        script,
        import.meta.resolve("#lib/backends/tenstorrent/sdk/store.js"),
      ]),
      "exit",
    );
    expect([existsSync(cachePath("sdk/part/half")), findStored("part")]).to.deep.equal([true, undefined]);
    await expectRejection(
      store("part", async () => writeFileSync("/dev/full", "x")),
      "IO_ERROR",
      /ENOSPC/,
    );
    const folder = await store("part", async (empty) => writeFiles(empty, { whole: "" }));
    expect(readdirSync(folder)).to.have.members([".complete", "whole"]);
  });

  it("keep only the workers that were used last", async () => {
    const worker = (number) => `worker-${String(number).padStart(16, "0")}`;
    const numbers = [1, 2, 3, 4, 5, 6, 7, 8];
    const others = [TEST_SDK, "simulator-0000000000000000"];
    for (const [age, name] of [...others, ...numbers.map(worker)].entries())
      utimesSync(await store(name, async () => {}), age, age);
    findStored(worker(1));
    await store(worker(9), async () => {});
    const kept = readdirSync(cachePath("sdk")).filter((name) => !name.endsWith(".lock"));
    expect(kept).to.have.members([...others, ...[1, 3, 4, 5, 6, 7, 8, 9].map(worker)]);
  });

  describe("of compiled kernels", () => {
    /** Claims a folder, lets `use` change it, and says whether the next claim still finds a kernel there. */
    async function survives(use, nextKind = "kind") {
      const { folder, lock } = await claimKernelCache("kind");
      writeFiles(folder, { kernel: "code" });
      use(folder);
      await lock.release();
      await (await claimKernelCache(nextKind)).lock.release();
      return existsSync(join(folder, "kernel"));
    }

    it("are never shared at one time, and are reused afterwards", async () => {
      const claims = await Promise.all([1, 2, 3].map(() => claimKernelCache("kind")));
      expect(new Set(claims.map(({ folder }) => folder)).size).to.equal(3);
      for (const { lock } of claims) await lock.release();
      expect(await survives(() => {})).to.equal(true);
    });

    it("stay with the worker that has them, however long it has been running", async () => {
      const { folder, lock } = await claimKernelCache("kind");
      utimesSync(folder, 1, 1);
      await (await claimKernelCache("other")).lock.release();
      expect(existsSync(folder)).to.equal(true);
      await lock.release();
    });

    it("pass over a stray file beside them", async () => {
      expect(await survives((folder) => writeFileSync(join(folder, "..", ".DS_Store"), ""))).to.equal(true);
    });

    it("have room for the SDK's precompiled headers and hundreds of kernels", async () => {
      expect(await survives((folder) => truncateSync(join(folder, "kernel"), 115e6 + 500 * 3e6))).to.equal(
        true,
      );
    });

    it("start with no temporary files", async () => {
      await survives((folder) => writeFiles(folder, { "tmp/left": "" }));
      expect(readdirSync(cachePath("sdk/kernels/kind-0/tmp"))).to.deep.equal([]);
    });

    it("are emptied when distrusted, too large or long unused", async () => {
      for (const nextKind of ["kind", "other"]) expect(await survives(distrust, nextKind)).to.equal(false);
      expect(await survives((folder) => truncateSync(join(folder, "kernel"), 2 ** 31 + 1))).to.equal(false);
      expect(await survives((folder) => utimesSync(folder, 1, 1), "other")).to.equal(false);
    });
  });
});
