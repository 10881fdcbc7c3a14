// Locks between processes. The kernel drops one when its last holder ends, so none is ever stale.

import { type FileHandle, open } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { addon } from "../addon/addon.js";

const RETRY_MS = 200;

export interface Lock {
  readonly descriptor: number;
  release(): Promise<void>;
}

/** Locks an open file until it is closed. False if another holds it. Throws on a file system that has no locks. */
export function tryLockOpen({ fd }: FileHandle): boolean {
  return addon<{ tryLock(descriptor: number): boolean }>().tryLock(fd);
}

/** Undefined if another holds it. `flags` are those of `fs.open`: by default the file is created. */
export async function tryLock(path: string, flags: string | number = "a"): Promise<Lock | undefined> {
  const file = await open(path, flags, 0o600);
  let locked = false;
  try {
    locked = tryLockOpen(file);
  } finally {
    if (!locked) await file.close();
  }
  return locked ? { descriptor: file.fd, release: () => file.close() } : undefined;
}

export async function waitForLock(path: string): Promise<Lock> {
  for (;;) {
    const lock = await tryLock(path);
    if (lock) return lock;
    await sleep(RETRY_MS);
  }
}
