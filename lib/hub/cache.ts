import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { type FileHandle, mkdir, open, readFile, readlink, rm, symlink, writeFile } from "node:fs/promises";
import { basename, dirname, join, relative, resolve } from "node:path";
import { type PartialFile, removeAbandoned, withPartialFile } from "../files/partial-file.js";
import { isPlainObject } from "../support/arguments.js";

/** "unchecked" is a file that is not named by its hash, as in a cache that was copied without its links. */
export type Condition = "whole" | "unchecked" | "damaged" | "missing";

const SHA1_DIGITS = 40;
const HASHED_AT_ONCE = 2 ** 20;
/** A download that comes damaged twice will come so again. */
const DOWNLOADS_OF_A_FILE = 2;

export function isCommit(text: unknown): text is string {
  return typeof text === "string" && /^[0-9a-f]{40}$/.test(text);
}

/** The Hub names a small file by Git's SHA-1 of it, and a large one by the SHA-256 of its bytes. */
export function isHash(text: unknown): text is string {
  return typeof text === "string" && /^([0-9a-f]{40}|[0-9a-f]{64})$/.test(text);
}

/**
 * One model's part of the cache: `blobs/HASH`, links to them in `snapshots/COMMIT/`, `refs/REVISION`, and in
 * `.no_exist/COMMIT/` an empty file for each name that the Hub was found not to have. huggingface_hub may add
 * `trees/COMMIT.json`, which lists a commit's files.
 *
 * A cache that cannot be written to still serves the files that it has, so only `keep` fails on one.
 */
export class HubCache {
  readonly folder: string;

  constructor(root: string, id: string) {
    this.folder = resolve(root, `models--${id.replace("/", "--")}`);
  }

  snapshot(commit: string, name = ""): string {
    return join(this.folder, "snapshots", commit, name);
  }

  /** The commit of a revision, if the cache has any of its files. */
  async findCommit(revision: string): Promise<string | undefined> {
    const commit = await this.#commitOf(revision);
    return isCommit(commit) && existsSync(this.snapshot(commit)) ? commit : undefined;
  }

  async setCommit(revision: string, commit: string): Promise<void> {
    if ((await this.#commitOf(revision)) === commit) return;
    const ref = join(this.folder, "refs", revision);
    await this.#inBlobs(async ({ file, keepAs }) => {
      await file.writeFile(commit);
      await keepAs(await withFolder(ref));
    }).catch(() => {});
  }

  async conditionOf(commit: string, name: string): Promise<Condition> {
    const path = this.snapshot(commit, name);
    if (!existsSync(path)) return "missing";
    const hash = basename(await readlink(path).catch(() => ""));
    if (!isHash(hash)) return "unchecked";
    return (await hasHash(path, hash)) ? "whole" : "damaged";
  }

  /** Whether the commit is known to have no such file. Silence means nothing: a client notes only what it asked for. */
  async isAbsent(commit: string, name: string): Promise<boolean> {
    if (existsSync(this.#absence(commit, name))) return true;
    const tree = await readFile(join(this.folder, "trees", `${commit}.json`), "utf8")
      .then(JSON.parse)
      .catch(() => undefined);
    return tree?.format_version === 1 && isPlainObject(tree.files) && !Object.hasOwn(tree.files, name);
  }

  async setAbsent(commit: string, name: string, isAbsent: boolean): Promise<void> {
    const note = this.#absence(commit, name);
    if (existsSync(note) === isAbsent) return;
    await (isAbsent ? withFolder(note).then(() => writeFile(note, "")) : rm(note)).catch(() => {});
  }

  /** Puts a file in a snapshot. `write` is called only if the cache lacks its contents. */
  async keep(
    commit: string,
    { name, hash }: { readonly name: string; readonly hash?: string },
    write: (file: FileHandle) => Promise<void>,
  ): Promise<void> {
    const link = this.snapshot(commit, name);
    const isAt = async (path: string): Promise<boolean> =>
      Boolean(hash && existsSync(path) && (await hasHash(path, hash)));
    if (await isAt(link)) return;
    const blob = hash && (await isAt(this.#blob(hash))) ? this.#blob(hash) : await this.#addBlob(hash, write);
    await linkTo(blob, await withFolder(link));
  }

  /** Removes what a download that was killed has left. */
  removeAbandoned(): Promise<void> {
    return removeAbandoned(this.#blob(""));
  }

  #addBlob(wanted: string | undefined, write: (file: FileHandle) => Promise<void>): Promise<string> {
    return this.#inBlobs(async ({ file, keepAs }) => {
      for (let downloads = 0; downloads < DOWNLOADS_OF_A_FILE; downloads++) {
        await write(file);
        const hashes = await hashesOf(file, wanted);
        if (wanted && !hashes.includes(wanted)) continue;
        const blob = this.#blob(wanted ?? hashes[0]);
        await keepAs(blob);
        return blob;
      }
      throw new Error("its hash is not the one that the Hub gives");
    });
  }

  async #inBlobs<Result>(use: (partial: PartialFile) => Promise<Result>): Promise<Result> {
    await mkdir(this.#blob(""), { recursive: true });
    return withPartialFile(this.#blob(""), use);
  }

  #blob(hash: string): string {
    return join(this.folder, "blobs", hash);
  }

  #absence(commit: string, name: string): string {
    return join(this.folder, ".no_exist", commit, name);
  }

  async #commitOf(revision: string): Promise<string> {
    if (isCommit(revision)) return revision;
    return (await readFile(join(this.folder, "refs", revision), "utf8").catch(() => "")).trim();
  }
}

async function withFolder(path: string): Promise<string> {
  await mkdir(dirname(path), { recursive: true });
  return path;
}

/** Another process may be making the same link, or reading through it. */
async function linkTo(blob: string, link: string): Promise<void> {
  const target = relative(dirname(link), blob);
  for (;;) {
    try {
      return await symlink(target, link);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    }
    if ((await readlink(link).catch(() => "")) === target) return;
    await rm(link, { force: true });
  }
}

async function hasHash(path: string, hash: string): Promise<boolean> {
  const file = await open(path);
  try {
    return (await hashesOf(file, hash)).includes(hash);
  } finally {
    await file.close();
  }
}

/** The hashes as long as `like`, and by default SHA-256. A mirror's SHA-1 may be of the bytes alone, and not Git's. */
async function hashesOf(file: FileHandle, like = ""): Promise<string[]> {
  const { size } = await file.stat();
  const hashes =
    like.length === SHA1_DIGITS
      ? [createHash("sha1").update(`blob ${size}\0`), createHash("sha1")]
      : [createHash("sha256")];
  // Most files are small, and a megabyte for each would set off the garbage collector.
  const buffer = Buffer.allocUnsafe(Math.min(size + 1, HASHED_AT_ONCE));
  for (let position = 0; ; ) {
    const { bytesRead } = await file.read({ buffer, position });
    if (bytesRead === 0) return hashes.map((hash) => hash.digest("hex"));
    for (const hash of hashes) hash.update(buffer.subarray(0, bytesRead));
    position += bytesRead;
  }
}
