// Locks between processes. The kernel drops one when its last holder ends, so none is ever stale.

import { closeSync, openSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { addon } from "./native/addon.js";

const RETRY_MS = 200;

export interface Lock {
  readonly descriptor: number;
  release(): void;
}

/** Undefined if another holds it. `flags` are those of `fs.open`: by default the file is created. */
export function tryLock(path: string, flags = "a"): Lock | undefined {
  const descriptor = openSync(path, flags, 0o600);
  let locked = false;
  try {
    locked = addon<{ tryLock(descriptor: number): boolean }>().tryLock(descriptor);
  } finally {
    if (!locked) closeSync(descriptor);
  }
  return locked ? { descriptor, release: () => closeSync(descriptor) } : undefined;
}

export async function waitForLock(path: string): Promise<Lock> {
  for (;;) {
    const lock = tryLock(path);
    if (lock) return lock;
    await sleep(RETRY_MS);
  }
}
