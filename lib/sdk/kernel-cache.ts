// Where the SDK keeps the kernels that it compiles. Two processes must not share such a folder, so each
// worker locks the first free one of a numbered row, and finds there what earlier workers compiled.

import { join } from "node:path";
import { cacheFolder } from "../cache.js";
import { type Lock, tryLock } from "../lock.js";

export interface KernelCache {
  readonly folder: string;
  readonly lock: Lock;
}

/** `kind` stands for everything but the kernel that its binary depends on. */
export async function claimKernelCache(kind: string): Promise<KernelCache> {
  for (let slot = 0; ; slot++) {
    const lock = tryLock(join(cacheFolder("sdk", "kernels"), `${kind}-${slot}.lock`));
    if (lock) return { folder: cacheFolder("sdk", "kernels", `${kind}-${slot}`), lock };
  }
}
