// Where the SDK keeps the kernels that it compiles. Two processes must not share such a folder, so each
// worker locks the first free one of a numbered row, and finds there what earlier workers compiled.

import { existsSync, readdirSync, rmSync, statfsSync, statSync } from "node:fs";
import { lstat, mkdir, readdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { cacheFolder, cachePath, discardFolder } from "../cache.js";
import { messageOf, TenstileError } from "../errors.js";
import { type Lock, tryLock } from "../lock.js";

/** The SDK's precompiled headers take 115 MB, and a compute kernel about 3 MB. */
const MOST_BYTES = 2 ** 31;
/** A compiler that runs out of room removes what it wrote, which may be all of those headers. */
const LEAST_ROOM_BYTES = 128 << 20;
const ADVICE = "Make room, or set TENSTILE_CACHE to another folder";
const FORGOTTEN_AFTER_MS = 30 * 24 * 3_600_000;
/** A folder without this file is emptied before use. Its time is that of the last use. */
const MARKER = ".trusted";

export interface KernelCache {
  readonly folder: string;
  /** An empty folder for temporary files. The SDK's MPI always leaves some, and so does a compiler that is killed. */
  readonly temporary: string;
  readonly lock: Lock;
}

async function isWorthKeeping(folder: string): Promise<boolean> {
  if (!existsSync(join(folder, MARKER))) return false;
  const entries = await readdir(folder, { recursive: true });
  const files = await Promise.all(entries.map((name) => lstat(join(folder, name))));
  return files.reduce((bytes, { size }) => bytes + size, 0) <= MOST_BYTES;
}

/** Those of an SDK that has been replaced would otherwise stay for ever. One that is distrusted goes at once. */
async function discardForgotten(parent: string): Promise<void> {
  for (const { name } of readdirSync(parent, { withFileTypes: true }).filter((entry) =>
    entry.isDirectory(),
  )) {
    const folder = join(parent, name);
    const lastUse = statSync(join(folder, MARKER), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    const lock = Date.now() - lastUse > FORGOTTEN_AFTER_MS && (await tryLock(`${folder}.lock`));
    if (lock) await discardFolder(folder, MARKER).finally(lock.release);
  }
}

async function claim(parent: string, kind: string): Promise<KernelCache> {
  await discardForgotten(parent);
  for (let slot = 0; ; slot++) {
    const folder = join(parent, `${kind}-${slot}`);
    const lock = await tryLock(`${folder}.lock`);
    if (!lock) continue;
    try {
      const temporary = join(folder, "tmp");
      await rm(temporary, { recursive: true, force: true });
      if (!(await isWorthKeeping(folder))) await discardFolder(folder, MARKER);
      await writeFile(join(cacheFolder("sdk", "kernels", `${kind}-${slot}`), MARKER), "");
      await mkdir(temporary);
      return { folder, temporary, lock };
    } catch (error) {
      await lock.release();
      throw error;
    }
  }
}

/** `kind` stands for everything but the kernel that its binary depends on. */
export async function claimKernelCache(kind: string): Promise<KernelCache> {
  const parent = cacheFolder("sdk", "kernels");
  return claim(parent, kind).catch((cause) => {
    throw new TenstileError("IO_ERROR", `Cannot use the cache ${parent}. ${ADVICE}: ${messageOf(cause)}`, {
      cause,
    });
  });
}

/** The SDK does not say that its disk is full, since it writes the compiler's messages to that same disk. */
export function blameFullDisk(error: unknown): unknown {
  const parent = cachePath("sdk", "kernels");
  if (!(error instanceof TenstileError) || !["COMPILE_FAILED", "DEVICE_LOST"].includes(error.code))
    return error;
  const disk = existsSync(parent) ? statfsSync(parent) : undefined;
  if (!disk || disk.bavail * disk.bsize >= LEAST_ROOM_BYTES) return error;
  const message = `The disk of the cache ${parent} is full. ${ADVICE}.\n${error.message}`;
  return new TenstileError(error.code === "DEVICE_LOST" ? error.code : "IO_ERROR", message, { cause: error });
}

/** Has the next worker start afresh. This writes nothing, so it works on a full disk. */
export function distrust(folder: string): void {
  rmSync(join(folder, MARKER), { force: true });
}
