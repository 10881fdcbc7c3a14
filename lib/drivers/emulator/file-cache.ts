// The cache of compiled kernels, which any number of processes share without a lock.
//
// A file is made in a folder of its own and then renamed into place, so nobody sees half of one. It ends in
// the SHA-256 of the rest, which a loader ignores, so one that a power cut has damaged is made again.

import { createHash } from "node:crypto";
import { appendFile, mkdtemp, readdir, readFile, rename, rm, stat, utimes } from "node:fs/promises";
import { join } from "node:path";
import { cacheFolder } from "../../cache.js";
import { messageOf, TenstileError } from "../../errors.js";

const MOST_BYTES = 128 * 2 ** 20;
const DIGEST_BYTES = 32;
const SCRATCH_PREFIX = "scratch-";
/** A scratch folder this old belongs to a process that was killed. */
const ABANDONED_AFTER_MS = 3_600_000;
const ADDITIONS_BETWEEN_TRIMS = 256;

type Maker = (path: string) => Promise<void>;

const underWay = new Map<string, Promise<string>>();
/** By folder. */
const additions = new Map<string, number>();

/** The path of a cached file. If it is missing, `make` writes it to a path in an empty folder. */
export function cachedFile(name: string, make: Maker): Promise<string> {
  const folder = cacheFolder("emulator");
  const path = join(folder, name);
  const result = underWay.get(path) ?? findOrAdd(folder, name, make).finally(() => underWay.delete(path));
  underWay.set(path, result);
  return result;
}

async function findOrAdd(folder: string, name: string, make: Maker): Promise<string> {
  const path = join(folder, name);
  try {
    if (!(await renew(path))) await add(folder, name, make);
    return path;
  } catch (cause) {
    if (cause instanceof TenstileError) throw cause;
    const advice = "Make room, or set TENSTILE_CACHE to another folder";
    throw new TenstileError(
      "IO_ERROR",
      `Cannot write to the cache ${folder}. ${advice}:\n${messageOf(cause)}`,
      { cause },
    );
  }
}

function digestOf(bytes: Uint8Array): Buffer {
  return createHash("sha256").update(bytes).digest();
}

/** Marks a file as just used. False if it is missing or damaged. */
async function renew(path: string): Promise<boolean> {
  // A cache that has become read-only still serves what it has.
  await utimes(path, new Date(), new Date()).catch(() => {});
  const bytes = await readFile(path).catch(() => Buffer.alloc(0));
  return digestOf(bytes.subarray(0, -DIGEST_BYTES)).equals(bytes.subarray(-DIGEST_BYTES));
}

async function add(folder: string, name: string, make: Maker): Promise<void> {
  const earlier = additions.get(folder) ?? 0;
  additions.set(folder, earlier + 1);
  if (earlier % ADDITIONS_BETWEEN_TRIMS === 0) await trim(folder);
  const scratch = await mkdtemp(join(folder, SCRATCH_PREFIX));
  try {
    const made = join(scratch, name);
    await make(made);
    await appendFile(made, digestOf(await readFile(made)));
    await rename(made, join(folder, name));
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

/** Removes abandoned scratch folders, and the files used longest ago until the rest fit. */
async function trim(folder: string): Promise<void> {
  const describe = async (name: string) => {
    // Another process may be removing it too.
    const { size = 0, mtimeMs = Date.now() } = (await stat(join(folder, name)).catch(() => undefined)) ?? {};
    return { name, size, age: Date.now() - mtimeMs };
  };
  const entries = await Promise.all((await readdir(folder)).map(describe));
  let bytes = 0;
  for (const { name, size, age } of entries.sort((first, second) => first.age - second.age)) {
    bytes += size;
    const unwanted = name.startsWith(SCRATCH_PREFIX) ? age > ABANDONED_AFTER_MS : bytes > MOST_BYTES;
    if (unwanted) await rm(join(folder, name), { recursive: true, force: true });
  }
}
