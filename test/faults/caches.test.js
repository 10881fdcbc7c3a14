// The caches of compiled kernels, with the real compilers, on a disk that is really full and under real kills.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readdirSync, rmSync, statfsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import * as tt from "tenstile";
import { cacheFolder } from "#lib/files/cache.js";
import { useScratch, useScratchWithSdk } from "../driver/scratch.js";
import { expectRejection } from "../support/compare.js";
import { livingMembers, until, workersOf } from "../support/leaks.js";
import { startScript, WORKER_DEVICES } from "./support.js";

const KINDS = {
  emulator: {
    useCache: useScratch,
    folder: () => cacheFolder("emulator"),
    isUnfinished: (path) => /scratch-.*\.(s|o|so|res)$/.test(path),
    forgetKernels: () => rmSync(cacheFolder("emulator"), { recursive: true }),
    roomsTooSmall: [0, 24 << 10],
    diskBytes: 64 << 20,
  },
  simulator: {
    useCache: useScratchWithSdk,
    folder: () => cacheFolder("sdk", "kernels"),
    isUnfinished: (path) => /Source_Code\/\d+\/\w+$/.test(path) && !existsSync(join(path, ".build_state")),
    // The firmware stays.
    forgetKernels() {
      for (const path of pathsIn(this.folder()).filter((each) => each.endsWith("Source_Code")))
        rmSync(path, { recursive: true });
    },
    roomsTooSmall: [0, 100 << 10, 400 << 10],
    diskBytes: 400 << 20,
  },
};

const SCRIPT = "console.log(String(await tt.tensor([1, 2], { device }).add(1).toArray()))";
const SUCCESS = { code: 0, stdout: "2,3\n", stderr: "" };

const sumOn = (device) => tt.tensor([1, 2], { device }).add(1).toArray();

function pathsIn(folder) {
  try {
    return readdirSync(folder, { recursive: true }).map((name) => join(folder, name));
  } catch {
    return []; // A folder went while it was being listed.
  }
}

/** Runs `work` with the folder, and what it holds, on a small disk of its own. */
async function onSmallDisk(test, { folder: folderOf, diskBytes }, work) {
  const folder = folderOf();
  execFileSync("cp", ["--archive", "--no-target-directory", folder, `${folder}.copy`]);
  const mount = spawnSync("mount", ["-t", "tmpfs", "-o", `size=${diskBytes},mode=700`, "tmpfs", folder]);
  if (mount.status !== 0) {
    console.log(`Skipped, as a tmpfs cannot be mounted here: ${mount.stderr ?? mount.error}`);
    test.skip();
  }
  try {
    execFileSync("cp", ["--archive", "--no-target-directory", `${folder}.copy`, folder]);
    await work();
  } finally {
    execFileSync("umount", ["--lazy", folder]);
  }
}

/** Fills a folder's disk but for some bytes, and gives a function that undoes it. */
function fill(folder, room) {
  const ballast = join(folder, "ballast.lock");
  const { bavail, bsize } = statfsSync(folder);
  writeFileSync(ballast, Buffer.alloc(bavail * bsize - room));
  return () => rmSync(ballast);
}

for (const name of WORKER_DEVICES) {
  const kind = KINDS[name.split(":")[0]];

  describe(`the kernel cache of ${name}`, () => {
    kind.useCache();
    beforeEach(() => kind.forgetKernels());

    const isCompiling = () => pathsIn(kind.folder()).some(kind.isUnfinished);

    /** Starts the script again if its compile went by unseen. It lives until its stdin ends. */
    async function catchCompiling(setUp = "") {
      const script = startScript(name, `${setUp}${SCRIPT}; process.stdin.resume()`);
      const isOver = () => script.child.stdout.bytesRead > 0 || script.child.exitCode !== null;
      await until(() => isOver() || isCompiling());
      if (!isOver()) return script;
      script.child.stdin.end();
      expect(await script.outcome).to.deep.equal(SUCCESS);
      kind.forgetKernels();
      return catchCompiling(setUp);
    }

    it("finishes a compile through a Ctrl-C that Node handles", async () => {
      const { child, outcome } = await catchCompiling('process.on("SIGINT", () => {});');
      process.kill(-child.pid, "SIGINT");
      child.stdin.end();
      expect(await outcome).to.deep.equal(SUCCESS);
    });

    it("says that its disk is full, and works once there is room", async function () {
      await onSmallDisk(this, kind, async () => {
        const device = await tt.openDevice(name);
        for (const room of kind.roomsTooSmall) {
          const makeRoom = fill(kind.folder(), room);
          await expectRejection(sumOn(device), "IO_ERROR", /Make room, or set TENSTILE_CACHE/);
          makeRoom();
        }
        expect(await sumOn(device)).to.deep.equal([2, 3]);
        await device.close();
        expect(await startScript(name, SCRIPT).outcome).to.deep.equal(SUCCESS);
      });
    });

    it("says so too if the disk is full from the start", async function () {
      await onSmallDisk(this, kind, async () => {
        const makeRoom = fill(kind.folder(), 0);
        expect((await startScript(name, SCRIPT).outcome).stderr).to.include("Make room");
        makeRoom();
        expect(await startScript(name, SCRIPT).outcome).to.deep.equal(SUCCESS);
      });
    });

    it("serves two processes at once after Node and its compilers were killed at work", async () => {
      const { child, outcome } = await catchCompiling();
      const groups = [child.pid, ...workersOf(child.pid)];
      for (const group of groups) process.kill(-group, "SIGKILL");
      await outcome;
      await until(() => groups.flatMap(livingMembers).length === 0);

      const outcomes = [1, 2].map(() => startScript(name, SCRIPT).outcome);
      expect(await Promise.all(outcomes)).to.deep.equal([SUCCESS, SUCCESS]);
    });
  });
}
