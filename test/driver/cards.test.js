import { spawnSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { openOnBoard } from "#lib/backends/tenstorrent/driver/boards.js";
import { findCards } from "#lib/backends/tenstorrent/driver/cards.js";
import { Connection } from "#lib/backends/tenstorrent/driver/connection.js";
import { tryLock } from "#lib/files/lock.js";
import { expectRejection } from "../support/compare.js";
import { holdings } from "../support/leaks.js";
import { runScript } from "../support/process.js";
import { mockPath, perform } from "./mock.js";
import { addBoard, addHugepages, useScratch, writeFiles } from "./scratch.js";

describe("cards", () => {
  const scratch = useScratch();
  const summary = () =>
    findCards(scratch.folder).map(({ board: { endpoints }, indexOnBoard }) => {
      return `${endpoints.map(({ address }) => address.slice(5, 7))} ${endpoints[0].chip} ${indexOnBoard}`;
    });

  describe("found in a made-up /dev and /sys", () => {
    beforeEach(() => {
      addBoard(scratch.folder, 0, "41", "n150");
      addBoard(scratch.folder, 1, "01", "n300");
      addBoard(scratch.folder, 10, "c1", "p300c");
      addBoard(scratch.folder, 2, "c2", "p300c");
      mkdirSync(join(scratch.folder, "dev/tenstorrent/by-id"));
    });

    it("come in the order of the bus, with an n300 and a p300 as two chips of one board", () => {
      const p300 = ["c1,c2 blackhole 0", "c1,c2 blackhole 1"];
      expect(summary()).to.deep.equal(["01 wormhole 0", "01 wormhole 1", "41 wormhole 0", ...p300]);
    });

    it("are limited by TT_VISIBLE_DEVICES, by place or by address", () => {
      process.env.TT_VISIBLE_DEVICES = "c2:00.0, 1";
      expect(summary()).to.deep.equal(["41 wormhole 0", "c2 blackhole 0"]);
      process.env.TT_VISIBLE_DEVICES = "0,4";
      expect(summary).to.throw(/TT_VISIBLE_DEVICES: expected numbers below 4 .* received "4"/);
    });

    it("are all hidden by an empty TT_VISIBLE_DEVICES", () => {
      process.env.TT_VISIBLE_DEVICES = "";
      expect(summary()).to.deep.equal([]);
    });
  });

  it("are none on a machine without the kernel driver", () => {
    expect(summary()).to.deep.equal([]);
  });

  describe("opened on mock workers", () => {
    const open = (index, worker) => {
      const start = async (locks) => new Connection({ command: mockPath(), locks, ...worker });
      return openOnBoard(findCards(scratch.folder)[index], start, {});
    };

    beforeEach(() => {
      addBoard(scratch.folder, 0, "01", "n300");
      addBoard(scratch.folder, 1, "02", "n150");
      addHugepages(scratch.folder, 4);
    });

    it("share a worker within a board, fail apart between boards, and open again", async () => {
      const before = holdings();
      const [first, second, other] = await Promise.all([open(0), open(1), open(2)]);
      expect(second.processId).to.equal(first.processId).and.not.equal(other.processId);
      await expectRejection(perform(first, "crash"), "DEVICE_LOST");
      await expectRejection(second.wait(), "DEVICE_LOST");
      const again = await open(0);
      await Promise.all([first.close(), second.close()]);
      await Promise.all([again.wait(), other.wait()]);
      await Promise.all([again.close(), other.close()]);
      expect(holdings()).to.deep.equal(before);
    });

    it("keep one chip's buffers while the other is closed and opened afresh", async () => {
      const [kept, closed] = [await open(0), await open(1)];
      const buffer = kept.allocate(1, 1);
      await kept.write(buffer, Uint8Array.of(7));
      await closed.write(closed.allocate(1, 1), Uint8Array.of(9));
      await expectRejection(open(1), "DEVICE_BUSY");
      await closed.close();
      const reopened = await open(1);
      await reopened.wait();
      const into = new Uint8Array(1);
      await kept.read(buffer, into);
      expect([into[0], kept.counters().buffers, reopened.counters().buffers]).to.deep.equal([7, 1, 0]);
      await Promise.all([kept.close(), reopened.close()]);
    });

    it("are locked by their worker for as long as it lives", async () => {
      const path = join(scratch.folder, "dev/tenstorrent/0");
      const driver = await open(1);
      expect(await tryLock(path)).to.equal(undefined);
      await driver.close();
      const rival = await tryLock(path);
      await expectRejection(open(0), "DEVICE_BUSY", /0000:01:00.0 is in use by another process/);
      await rival.release();
    });

    describe("that another program has open", () => {
      const setMutex = (word) => {
        const mutex = Buffer.alloc(56);
        mutex.writeUInt32LE(word);
        writeFiles(scratch.folder, { "dev/shm/TT_UMD_LOCK.CHIP_IN_USE_0_PCIe": mutex });
      };
      const HOLDERS = /It is open in process 1 \(python3\), a process outside this container\. Close it/;

      beforeEach(() => {
        writeFiles(scratch.folder, {
          "proc/driver/tenstorrent/0/pids": "1\n1\n0\n",
          "proc/1/comm": "python3\n",
        });
      });

      it("are refused, with its name, if its SDK has started the chip", async () => {
        setMutex(1);
        await expectRejection(open(0, { command: "/never/started" }), "DEVICE_BUSY", HOLDERS);
        await (await open(2)).close();
      });

      it("are refused, with its name, if the kernel driver tells the worker so", async () => {
        await expectRejection(open(0, { args: ["taken"] }), "DEVICE_BUSY", HOLDERS);
      });

      it("open if it only watches, or has died", async () => {
        const OWNER_DIED = 0x4000_0000;
        for (const word of [0, OWNER_DIED]) {
          setMutex(word);
          await (await open(0)).close();
        }
      });
    });

    it("wait for a worker whose Node has ended to close them", async () => {
      writeFiles(scratch.folder, { "proc/driver/tenstorrent/0/pids": `${spawnSync("true").pid}\n` });
      const closing = await tryLock(join(scratch.folder, "dev/tenstorrent/0"));
      setTimeout(closing.release, 150);
      await (await open(0)).close();
    });

    it("are refused to a second process, which gets them once the first has closed", async () => {
      const second = `import { openOnBoard } from "#lib/backends/tenstorrent/driver/boards.js";
        import { findCards } from "#lib/backends/tenstorrent/driver/cards.js";
        import { Connection } from "#lib/backends/tenstorrent/driver/connection.js";
        const start = async (locks) => new Connection({ command: process.env.WORKER, locks });
        const opening = openOnBoard(findCards(process.env.SYSTEM)[1], start, {});
        console.log(await opening.then(() => "opened", ({ code }) => code));`;
      const ask = async () =>
        (await runScript(second, { WORKER: mockPath(), SYSTEM: scratch.folder })).stdout;
      const driver = await open(0);
      expect(await ask()).to.equal("DEVICE_BUSY\n");
      await driver.close();
      expect(await ask()).to.equal("opened\n");
    });

    describe("that will not open", () => {
      const DYING = { command: "/bin/sh", args: ["-c", "echo ARC is silent; exit 1"] };
      const expectAdvice = (index, pattern) => expectRejection(open(index, DYING), "DEVICE_LOST", pattern);

      it("name the reset of their own board only", async () => {
        addBoard(scratch.folder, 2, "c1", "p300c");
        addBoard(scratch.folder, 3, "c2", "p300c");
        await expectAdvice(0, /tt-smi -r 0000:01:00.0\n.*ARC is silent/s);
        await expectAdvice(4, /tt-smi -r 0000:c1:00.0 0000:c2:00.0\n/);
      });

      it("name what the machine lacks, and no reset", async () => {
        addHugepages(scratch.folder, 3);
        await expectAdvice(0, /^(?!.*tt-smi).*3 of the 4 hugepages.*ARC is silent/s);
        writeFiles(scratch.folder, { "sys/class/tenstorrent/tenstorrent!0/tt_fw_bundle_ver": "18.2.0.0\n" });
        await expectAdvice(0, /firmware 18.2.0.0, and the SDK needs 18.3.0/);
        writeFiles(scratch.folder, { "sys/module/tenstorrent/version": "1.34\n" });
        await expectAdvice(0, /tt-kmd is 1.34, and the SDK needs 2.0.0/);
      });
    });
  });
});
