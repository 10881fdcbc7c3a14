import { mkdirSync, statSync } from "node:fs";
import { rm } from "node:fs/promises";
import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { messageOf, TenstileError } from "./errors.js";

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

/** The file that marks it as whole goes first, so that a folder that is only half removed does not count. */
export async function discardFolder(folder: string, marker: string): Promise<void> {
  await rm(join(folder, marker), { force: true });
  await rm(folder, { recursive: true, force: true });
}
