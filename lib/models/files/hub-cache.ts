import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readFile, rename, rm, symlink, writeFile } from "node:fs/promises";
import { dirname, join, relative, resolve } from "node:path";
import type { ListFileEntry } from "@huggingface/hub";

const OUR_MARK = ".tenstile";

export function isCommit(text: unknown): text is string {
  return typeof text === "string" && /^[0-9a-f]{40}$/.test(text);
}

/** SHA-256 of a large file's bytes, or Git's SHA-1 of a small file. */
export function hashOf(entry: ListFileEntry): string {
  const hash = entry.lfs?.oid ?? entry.oid ?? "";
  if (/^[0-9a-f]{40,64}$/.test(hash)) return hash;
  throw new Error("the Hub gave no hash for it");
}

/**
 * One model's part of the cache: `blobs/HASH`, links to them in `snapshots/COMMIT/`, `refs/REVISION`, and in
 * `.no_exist/COMMIT/` an empty file for each name that the Hub was found not to have.
 */
export class HubCache {
  constructor(readonly folder: string) {}

  snapshot(commit: string): string {
    return resolve(this.folder, "snapshots", commit);
  }

  /** The commit of a revision, if the cache has any of its files. */
  async findCommit(revision: string): Promise<string | undefined> {
    const commit = await this.#commitOf(revision);
    return isCommit(commit) && existsSync(this.snapshot(commit)) ? commit : undefined;
  }

  /** Other clients note only what they looked for, if anything, so their silence about a file means nothing. */
  notesAbsences(commit: string): boolean {
    return this.isAbsent(commit, OUR_MARK);
  }

  isAbsent(commit: string, name: string): boolean {
    return existsSync(join(this.#absences(commit), name));
  }

  async startNotingAbsences(commit: string): Promise<void> {
    await this.noteAbsent(commit, OUR_MARK);
  }

  async noteAbsent(commit: string, name: string): Promise<void> {
    if (this.isAbsent(commit, name)) return;
    await createWhole(join(this.#absences(commit), name), (path) => writeFile(path, "")).catch(() => {});
  }

  async setCommit(revision: string, commit: string): Promise<void> {
    if ((await this.#commitOf(revision)) === commit) return;
    // A cache that cannot be written to still serves the files that it has.
    await createWhole(join(this.folder, "refs", revision), (path) => writeFile(path, commit)).catch(() => {});
  }

  /** The file's path in a snapshot. `write` is called only if the cache lacks its contents. */
  async keep(commit: string, entry: ListFileEntry, write: (path: string) => Promise<void>): Promise<string> {
    const link = join(this.snapshot(commit), entry.path);
    if (existsSync(link)) return link;
    const blob = join(this.folder, "blobs", hashOf(entry));
    if (!existsSync(blob)) await createWhole(blob, write);
    await createWhole(link, (path) => symlink(relative(dirname(link), blob), path));
    return link;
  }

  #absences(commit: string): string {
    return join(this.folder, ".no_exist", commit);
  }

  async #commitOf(revision: string): Promise<string> {
    if (isCommit(revision)) return revision;
    return (await readFile(join(this.folder, "refs", revision), "utf8").catch(() => "")).trim();
  }
}

/** The file appears whole or not at all, however many processes make it at once. */
async function createWhole(path: string, write: (path: string) => Promise<void>): Promise<void> {
  const temporary = `${path}.${randomUUID().slice(0, 8)}.incomplete`;
  await mkdir(dirname(path), { recursive: true });
  try {
    await write(temporary);
    await rename(temporary, path);
  } finally {
    await rm(temporary, { force: true });
  }
}
