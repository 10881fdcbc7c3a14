// Reading parts of a user's file.

import type { Stats } from "node:fs";
import { constants, type FileHandle, open } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { allocateHost } from "../addon/memory.js";
import { expected, messageOf, TenstileError } from "../support/errors.js";
import { NotAFile } from "./replace-file.js";

/** What is wrong with a file's contents. Its reader adds the path. */
export class Malformed extends Error {}

/** How a file begins that Git LFS has not fetched. */
export const LFS_POINTER = "version https://git-lfs";

/** One system call moves less than 2 GiB. */
const LARGEST_READ = 2 ** 30;

/** Keeps a file open while `use` reads it. */
export async function withFile<Result>(
  where: string,
  path: string | URL,
  use: (file: FileHandle, status: Stats) => Promise<Result>,
): Promise<Result> {
  // Without O_NONBLOCK, opening a named pipe would wait for ever.
  const file = await onFile(where, path, (name) => open(name, constants.O_RDONLY | constants.O_NONBLOCK));
  try {
    const status = await onFile(where, path, async () => {
      const found = await file.stat();
      if (found.isFile()) return found;
      throw new NotAFile();
    });
    return await use(file, status);
  } finally {
    await file.close();
  }
}

export async function readAt(file: FileHandle, position: number, length: number): Promise<ArrayBuffer> {
  const bytes = allocateHost(length);
  for (let done = 0; done < length; ) {
    const part = new Uint8Array(bytes, done, Math.min(length - done, LARGEST_READ));
    const { bytesRead } = await file.read(part, 0, part.length, position + done);
    if (bytesRead === 0) throw new Malformed("it was cut short while it was being read");
    done += bytesRead;
  }
  return bytes;
}

/** Names the file in whatever goes wrong with it. */
export async function onFile<T>(
  where: string,
  path: string | URL,
  work: (path: string) => Promise<T>,
): Promise<T> {
  if (typeof path !== "string" && !(path instanceof URL)) throw expected(where, "a path", path);
  try {
    return await work(path instanceof URL ? fileURLToPath(path) : path);
  } catch (cause) {
    if (cause instanceof TenstileError) throw cause;
    throw new TenstileError(
      cause instanceof Malformed || cause instanceof NotAFile ? "INVALID_FILE" : "IO_ERROR",
      `${where}: ${path}: ${messageOf(cause)}`,
      { cause },
    );
  }
}
