// Where the user's cache is, and what its entries are named by.
import { createHash } from "node:crypto";
import { mkdirSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { messageOf, TenstileError } from "../support/errors.js";

const PRIVATE = 0o700;
const WRITABLE_BY_OTHERS = 0o022;

/** A path in the user's cache: under `TENSTILE_CACHE`, else where the XDG convention puts it. */
export function cachePath(...names: string[]): string {
  const { TENSTILE_CACHE, XDG_CACHE_HOME = "" } = process.env;
  const caches = isAbsolute(XDG_CACHE_HOME) ? XDG_CACHE_HOME : join(homedir(), ".cache");
  return resolve(TENSTILE_CACHE || join(caches, "tenstile"), ...names);
}

/** Creates a folder in the cache. What it holds gets executed, so nobody else may be able to write there. */
export function cacheFolder(name: string, ...names: string[]): string {
  const folder = cachePath(name, ...names);
  const unusable = (reason: string): TenstileError =>
    new TenstileError(
      "IO_ERROR",
      `Cannot use the cache ${folder}: ${reason}. Set TENSTILE_CACHE to a folder of your own`,
    );
  try {
    mkdirSync(folder, { recursive: true, mode: PRIVATE });
  } catch (cause) {
    throw unusable(messageOf(cause));
  }
  const top = cachePath(name);
  const { uid, mode } = statSync(top);
  if (uid !== process.getuid?.() || mode & WRITABLE_BY_OTHERS)
    throw unusable(`another user can write to ${top}`);
  return folder;
}

/** A name for an entry, from everything that its contents depend on: 64 hexadecimal digits. */
export function cacheKey(...parts: readonly unknown[]): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex");
}
