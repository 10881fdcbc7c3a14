// The SDK's part of the user's cache: folders that are made once, whoever else is making them too.

import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { cacheFolder, cachePath } from "../cache.js";
import { messageOf, TenstileError } from "../errors.js";
import { waitForLock } from "../lock.js";

const MARKER = ".complete";

export function digest(...parts: readonly string[]): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 16);
}

/** The folder of that name, if it was made to the end. */
export function findStored(name: string): string | undefined {
  if (!existsSync(cachePath("sdk"))) return undefined;
  const folder = join(cacheFolder("sdk"), name);
  return existsSync(join(folder, MARKER)) ? folder : undefined;
}

/** Has `make` fill an empty folder, unless that is done. What an interrupted attempt left is thrown away. */
export async function store(name: string, make: (folder: string) => Promise<void>): Promise<string> {
  const folder = join(cacheFolder("sdk"), name);
  if (findStored(name)) return folder;
  const lock = await waitForLock(`${folder}.lock`);
  try {
    if (findStored(name)) return folder;
    await rm(folder, { recursive: true, force: true });
    await mkdir(folder);
    await make(folder);
    await writeFile(join(folder, MARKER), "");
    return folder;
  } catch (cause) {
    await rm(folder, { recursive: true, force: true });
    if (cause instanceof TenstileError) throw cause;
    throw new TenstileError("IO_ERROR", `Could not make ${folder}: ${messageOf(cause)}`, { cause });
  } finally {
    lock.release();
  }
}
