// Where the SDK keeps the kernels that it compiles. Two processes must not share such a folder, so each
// worker locks the first free one of a numbered row, and finds there what earlier workers compiled.

import { existsSync, statfsSync } from "node:fs";
import { lstat, readdir } from "node:fs/promises";
import { join } from "node:path";
import { cachePath } from "../../../files/cache.js";
import { DiskCache, type Lease, MAKE_ROOM } from "../../../files/disk-cache.js";
import { TenstileError } from "../../../support/errors.js";

/** The SDK's precompiled headers take 115 MB, and a compute kernel about 3 MB. */
const MOST_BYTES = 2 ** 31;
/** A compiler that runs out of room removes what it wrote, which may be all of those headers. */
const LEAST_ROOM_BYTES = 128 << 20;
/** The kernels of an SDK that has been replaced would otherwise stay for ever. */
const FORGOTTEN_AFTER_MS = 30 * 24 * 3_600_000;
const PATH = ["sdk", "kernels"] as const;

const cache = new DiskCache({
  path: PATH,
  marker: ".trusted",
  evict: (entries) => entries.filter(({ isUnmarked, ageMs }) => isUnmarked || ageMs > FORGOTTEN_AFTER_MS),
});

async function isSmallEnough(folder: string): Promise<boolean> {
  const entries = await readdir(folder, { recursive: true });
  const files = await Promise.all(entries.map((name) => lstat(join(folder, name))));
  return files.reduce((bytes, { size }) => bytes + size, 0) <= MOST_BYTES;
}

/** `kind` stands for everything but the kernel that its binary depends on. */
export function claimKernelCache(kind: string): Promise<Lease> {
  return cache.lease(kind, isSmallEnough);
}

/** The SDK does not say that its disk is full, since it writes the compiler's messages to that same disk. */
export function blameFullDisk(error: unknown): unknown {
  const parent = cachePath(...PATH);
  if (!(error instanceof TenstileError) || !["COMPILE_FAILED", "DEVICE_LOST"].includes(error.code))
    return error;
  const disk = existsSync(parent) ? statfsSync(parent) : undefined;
  if (!disk || disk.bavail * disk.bsize >= LEAST_ROOM_BYTES) return error;
  const message = `The disk of the cache ${parent} is full. ${MAKE_ROOM}.\n${error.message}`;
  return new TenstileError(error.code === "DEVICE_LOST" ? error.code : "IO_ERROR", message, { cause: error });
}

/** Has the next worker start afresh. */
export function distrust(folder: string): void {
  cache.distrust(folder);
}
