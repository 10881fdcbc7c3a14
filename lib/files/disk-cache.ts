// A folder of the user's cache, which any number of processes share. Any of them may be killed at any moment.
//
// An entry is a file or a folder, and its time is that of its last use. A file is written atomically, and ends in the
// SHA-256 of the rest. A folder is changed only under the lock beside it, and counts only while it holds a marker.

import { createHash } from "node:crypto";
import { existsSync, rmSync, utimesSync } from "node:fs";
import { mkdir, mkdtemp, readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { messageOf, TenstileError } from "../support/errors.js";
import { cacheFolder, cachePath } from "./cache.js";
import { type Lock, tryLock, waitForLock } from "./lock.js";
import { replaceFile } from "./replace-file.js";

export interface Entry {
  readonly name: string;
  /** Of a file. */
  readonly bytes: number;
  /** Since its last use. */
  readonly ageMs: number;
  /** It is a folder that has no marker. */
  readonly isUnmarked: boolean;
}

export interface CacheOptions {
  /** The folder's path in the user's cache. */
  readonly path: readonly [string, ...string[]];
  /** The name of the file that marks a folder as fit for use. */
  readonly marker?: string;
  /** Chooses what to evict before `adding` is added. The entries come with the one that was used last first. */
  evict(entries: readonly Entry[], adding: string): readonly Entry[];
}

/** A folder that is one process's alone, until it releases the lock. */
export interface Lease {
  readonly folder: string;
  /** An empty folder inside it. A compiler that is killed leaves its temporary files behind. */
  readonly temporary: string;
  readonly lock: Lock;
}

type Make = (path: string) => Promise<void>;

export const MAKE_ROOM = "Make room, or set TENSTILE_CACHE to another folder";

const CHECKSUM_BYTES = 32;
const LOCK_SUFFIX = ".lock";
const SCRATCH_PREFIX = "scratch-";
/** A scratch folder this old belongs to a process that was killed. */
const ABANDONED_AFTER_MS = 3_600_000;
/** Files are many and small, so listing them for each new one would take quadratic time. */
const FILES_BETWEEN_EVICTIONS = 256;

export class DiskCache {
  readonly #marker: string;
  /** By path, the files that this thread is looking up or making. */
  readonly #pending = new Map<string, Promise<string>>();
  /** By folder, which the environment may change. */
  readonly #filesAdded = new Map<string, number>();

  constructor(private readonly options: CacheOptions) {
    this.#marker = options.marker ?? ".complete";
  }

  /** The path of a file. If it is missing or damaged, `make` writes it to a path in an empty folder. It takes no lock. */
  file(name: string, make: Make): Promise<string> {
    const path = this.#pathOf(name);
    const findOrAdd = async (): Promise<string> => {
      touch(path);
      if (!(await isIntact(path))) await this.#addFile(path, make);
      return path;
    };
    const result =
      this.#pending.get(path) ?? explaining(path, findOrAdd).finally(() => this.#pending.delete(path));
    this.#pending.set(path, result);
    return result;
  }

  /** The path of a folder, if it was made to the end. */
  findFolder(name: string): string | undefined {
    if (!existsSync(cachePath(...this.options.path))) return undefined;
    const folder = this.#pathOf(name);
    if (!this.#isMarked(folder)) return undefined;
    touch(folder);
    return folder;
  }

  /** Has `make` fill an empty folder, unless that is done. Whoever else asks for it meanwhile waits. */
  async folder(name: string, make: Make): Promise<string> {
    const folder = this.#pathOf(name);
    if (this.findFolder(name)) return folder;
    await explaining(folder, async () => {
      const lock = await waitForLock(folder + LOCK_SUFFIX);
      try {
        if (this.findFolder(name)) return;
        await this.#evict(name);
        await this.#fill(folder, make);
      } finally {
        await lock.release();
      }
    });
    return folder;
  }

  /**
   * Locks the first free one of a numbered row of folders, for work that two processes must not do in one. It holds what
   * the last user left, unless that one distrusted it or `isWorthKeeping` says no.
   */
  async lease(row: string, isWorthKeeping: (folder: string) => Promise<boolean>): Promise<Lease> {
    return explaining(this.#pathOf(row), async () => {
      await this.#evict(row);
      for (let slot = 0; ; slot++) {
        const folder = this.#pathOf(`${row}-${slot}`);
        const lock = await tryLock(folder + LOCK_SUFFIX);
        if (!lock) continue;
        try {
          const temporary = join(folder, "tmp");
          await rm(temporary, { recursive: true, force: true });
          if (!this.#isMarked(folder) || !(await isWorthKeeping(folder))) await this.#fill(folder);
          // This also sets the folder's time.
          await mkdir(temporary);
          return { folder, temporary, lock };
        } catch (error) {
          await lock.release();
          throw error;
        }
      }
    });
  }

  /** Has a folder's next user start afresh. This writes nothing, so it works on a full disk. */
  distrust(folder: string): void {
    rmSync(join(folder, this.#marker), { force: true });
  }

  #pathOf(name: string): string {
    return join(cacheFolder(...this.options.path), name);
  }

  #isMarked(folder: string): boolean {
    return existsSync(join(folder, this.#marker));
  }

  async #addFile(path: string, make: Make): Promise<void> {
    const parent = this.#pathOf("");
    const earlier = this.#filesAdded.get(parent) ?? 0;
    this.#filesAdded.set(parent, earlier + 1);
    if (earlier % FILES_BETWEEN_EVICTIONS === 0) await this.#evict(basename(path));
    const scratch = await mkdtemp(join(parent, SCRATCH_PREFIX));
    try {
      const made = join(scratch, basename(path));
      await make(made);
      const bytes = await readFile(made);
      await replaceFile(path, (file) => file.writeFile(Buffer.concat([bytes, checksumOf(bytes)])));
    } finally {
      await rm(scratch, { recursive: true, force: true });
    }
  }

  /** Under the folder's lock. What an earlier attempt left is thrown away, and so is what this one leaves if it fails. */
  async #fill(folder: string, make?: Make): Promise<void> {
    await this.#removeFolder(folder);
    try {
      await mkdir(folder, { mode: 0o700 });
      await make?.(folder);
      await writeFile(join(folder, this.#marker), "");
    } catch (error) {
      await this.#removeFolder(folder);
      throw error;
    }
  }

  /** The marker goes first, so that a folder that is only half removed does not count. */
  async #removeFolder(folder: string): Promise<void> {
    this.distrust(folder);
    await rm(folder, { recursive: true, force: true });
  }

  async #evict(adding: string): Promise<void> {
    const entries = await this.#list();
    const isScratch = ({ name }: Entry): boolean => name.startsWith(SCRATCH_PREFIX);
    const abandoned = entries.filter((entry) => isScratch(entry) && entry.ageMs > ABANDONED_AFTER_MS);
    const others = entries.filter((entry) => !isScratch(entry));
    // One that cannot be removed only takes room.
    for (const { name } of [...abandoned, ...this.options.evict(others, adding)])
      await this.#removeIfFree(this.#pathOf(name)).catch(() => {});
  }

  async #removeIfFree(path: string): Promise<void> {
    if (!existsSync(path + LOCK_SUFFIX)) return rm(path, { recursive: true, force: true });
    const lock = await tryLock(path + LOCK_SUFFIX);
    if (lock) await this.#removeFolder(path).finally(lock.release);
  }

  async #list(): Promise<Entry[]> {
    const parent = this.#pathOf("");
    const describe = async (name: string): Promise<Entry[]> => {
      const path = join(parent, name);
      // Another process may be removing it.
      const status = await stat(path).catch(() => undefined);
      if (!status) return [];
      const isUnmarked = status.isDirectory() && !this.#isMarked(path);
      return [{ name, bytes: status.size, ageMs: Date.now() - status.mtimeMs, isUnmarked }];
    };
    const names = (await readdir(parent)).filter((name) => !name.endsWith(LOCK_SUFFIX));
    const entries = (await Promise.all(names.map(describe))).flat();
    return entries.sort((first, second) => first.ageMs - second.ageMs);
  }
}

async function explaining<Result>(path: string, work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (cause) {
    if (cause instanceof TenstileError) throw cause;
    const message = `Cannot make ${path}: ${messageOf(cause)}\nIs its disk full or read-only? ${MAKE_ROOM}`;
    throw new TenstileError("IO_ERROR", message, { cause });
  }
}

function touch(path: string): void {
  try {
    utimesSync(path, new Date(), new Date());
  } catch {
    // A cache that has become read-only still serves what it has.
  }
}

function checksumOf(bytes: Uint8Array): Buffer {
  return createHash("sha256").update(bytes).digest();
}

async function isIntact(path: string): Promise<boolean> {
  const bytes = await readFile(path).catch(() => Buffer.alloc(0));
  return checksumOf(bytes.subarray(0, -CHECKSUM_BYTES)).equals(bytes.subarray(-CHECKSUM_BYTES));
}
