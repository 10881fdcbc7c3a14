// The SDK's part of the user's cache: folders that are made once, whoever else is making them too.

import { createHash } from "node:crypto";
import { existsSync, readdirSync, statSync, utimesSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { cacheFolder, cachePath, discardFolder } from "../cache.js";
import { messageOf, TenstileError } from "../errors.js";
import { tryLock, waitForLock } from "../lock.js";

const MARKER = ".complete";
/** Each release of tenstile or of the SDK has a worker of its own, and a user's projects may be on several. */
const MOST_OF_A_KIND = 8;
const HASHED_NAME = /^(\w+)-[0-9a-f]{16}$/;

export function digest(...parts: readonly string[]): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 16);
}

/** The folder of that name, if it was made to the end. */
export function findStored(name: string): string | undefined {
  if (!existsSync(cachePath("sdk"))) return undefined;
  const folder = join(cacheFolder("sdk"), name);
  if (!existsSync(join(folder, MARKER))) return undefined;
  markUsed(folder);
  return folder;
}

function markUsed(folder: string): void {
  try {
    utimesSync(folder, new Date(), new Date());
  } catch {
    // A cache that has become read-only still serves what it has.
  }
}

/** Of the folders whose names differ from this one only in the hash, keeps those that were used last. */
async function discardOldSiblings(name: string): Promise<void> {
  const kind = HASHED_NAME.exec(name)?.[1];
  const lastUse = (folder: string): number => statSync(folder, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const siblings = readdirSync(cachePath("sdk"))
    .filter((other) => kind && other !== name && HASHED_NAME.exec(other)?.[1] === kind)
    .map((other) => cachePath("sdk", other))
    .sort((first, second) => lastUse(second) - lastUse(first));
  for (const folder of siblings.slice(MOST_OF_A_KIND - 1)) {
    const lock = await tryLock(`${folder}.lock`);
    if (lock) await discardFolder(folder, MARKER).finally(lock.release);
  }
}

/** Has `make` fill an empty folder, unless that is done. What an interrupted attempt left is thrown away. */
export async function store(name: string, make: (folder: string) => Promise<void>): Promise<string> {
  const folder = join(cacheFolder("sdk"), name);
  if (findStored(name)) return folder;
  const lock = await waitForLock(`${folder}.lock`);
  try {
    if (findStored(name)) return folder;
    // One that cannot be removed only takes room.
    await discardOldSiblings(name).catch(() => {});
    await discardFolder(folder, MARKER);
    await mkdir(folder);
    await make(folder);
    await writeFile(join(folder, MARKER), "");
    return folder;
  } catch (cause) {
    await discardFolder(folder, MARKER);
    if (cause instanceof TenstileError) throw cause;
    throw new TenstileError("IO_ERROR", `Could not make ${folder}: ${messageOf(cause)}`, { cause });
  } finally {
    await lock.release();
  }
}
