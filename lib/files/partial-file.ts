// A file is written under a hidden name, and renamed once it is whole. Its writer holds a lock on it, which the
// kernel drops when the writer ends. So a partial file that nobody holds is one that a killed process left.
import { randomBytes } from "node:crypto";
import { constants, type FileHandle, open, readdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { LRUCache } from "lru-cache";
import { tryLockOpen } from "./lock.js";

export interface PartialFile {
  readonly file: FileHandle;
  /** Flushes the file and gives it its name, in place of any other of that name. */
  keepAs(path: string): Promise<void>;
}

const PARTIAL_NAME = /^\.tenstile-[0-9a-f]{16}\.partial$/;
/** A larger folder is listed less often, so that filling it takes linear time. */
const ENTRIES_PER_LISTING = 1000;

const beingWritten = new Set<string>();
const listingsToSkip = new LRUCache<string, number>({ max: 256 });

/** Lends a new file in a folder, and removes it afterwards unless it was kept. */
export async function withPartialFile<Result>(
  folder: string,
  use: (partial: PartialFile) => Promise<Result>,
  mode?: number,
): Promise<Result> {
  await removeAbandoned(folder);
  for (;;) {
    const path = join(folder, `.tenstile-${randomBytes(8).toString("hex")}.partial`);
    const file = await open(path, "wx+", mode);
    beingWritten.add(path);
    try {
      // Another process may have taken it for abandoned before it was locked.
      if (lockIfPossible(file) === false || (await file.stat()).nlink === 0) continue;
      return await use({ file, keepAs: (name) => file.sync().then(() => rename(path, name)) });
    } finally {
      beingWritten.delete(path);
      await file.close().finally(() => rm(path, { force: true }));
    }
  }
}

/** Removes the partial files that nobody is writing. What cannot be listed or removed is no reason to fail. */
export async function removeAbandoned(folder: string): Promise<void> {
  const skips = listingsToSkip.get(folder) ?? 0;
  listingsToSkip.set(folder, Math.max(skips - 1, 0));
  if (skips > 0) return;
  const names = await readdir(folder).catch(() => []);
  listingsToSkip.set(folder, Math.floor(names.length / ENTRIES_PER_LISTING));
  for (const name of names.filter((name) => PARTIAL_NAME.test(name)))
    await removeIfAbandoned(join(folder, name)).catch(() => {});
}

async function removeIfAbandoned(path: string): Promise<void> {
  if (beingWritten.has(path)) return;
  const file = await open(path, constants.O_RDWR | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    if (lockIfPossible(file)) await rm(path);
  } finally {
    await file.close();
  }
}

/** Undefined on a file system that has no locks, where a file is written but an abandoned one stays. */
function lockIfPossible(file: FileHandle): boolean | undefined {
  try {
    return tryLockOpen(file);
  } catch {
    return undefined;
  }
}
