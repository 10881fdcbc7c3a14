import { type FileHandle, readlink, realpath, stat } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, sep } from "node:path";
import pLimit, { type LimitFunction } from "p-limit";
import { withPartialFile } from "./partial-file.js";

type Write = (file: FileHandle) => Promise<void>;

const PERMISSIONS = 0o7777;
const OWNER_ONLY = 0o600;

/** Calls get their place in a file's queue in the order that they were made, by whatever path they name it. */
const arrivals = pLimit(1);
const queues = new Map<string, { readonly enqueue: LimitFunction; writes: number }>();

export class NotAFile extends Error {
  override readonly message = "it is not a file";
}

/**
 * Replaces a file whole or not at all, and keeps its mode, its owner and the symbolic links to it. Of calls that
 * overlap, the last one's contents stay.
 */
export async function replaceFile(path: string, write: Write): Promise<void> {
  if (path === "" || path.endsWith(sep)) throw new NotAFile();
  const absolute = under(process.cwd(), path);
  const target = await arrivals(followLinks, absolute);
  const queue = queues.get(target) ?? { enqueue: pLimit(1), writes: 0 };
  queues.set(target, queue);
  queue.writes++;
  try {
    await queue.enqueue(writeOver, target, write);
  } finally {
    if (--queue.writes === 0) queues.delete(target);
  }
}

/** `path.resolve` would drop a `..` that follows a link, where the system goes up from the link's target. */
function under(folder: string, path: string): string {
  return isAbsolute(path) ? path : folder + sep + path;
}

/** Where opening the path for writing would lead. The file at the end need not exist. */
async function followLinks(path: string): Promise<string> {
  try {
    return await realpath(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
  }
  const folder = await realpath(dirname(path));
  const link = await readlink(path).catch(() => undefined);
  return link === undefined ? join(folder, basename(path)) : followLinks(under(folder, link));
}

async function writeOver(target: string, write: Write): Promise<void> {
  const old = await stat(target).catch(() => undefined);
  if (old && !old.isFile()) throw new NotAFile();
  await withPartialFile(
    dirname(target),
    async ({ file, keepAs }) => {
      await write(file);
      if (old) {
        // Only root may give a file away, and some file systems have neither owners nor modes.
        await file.chown(old.uid, old.gid).catch(() => file.chown(-1, old.gid).catch(() => {}));
        await file.chmod(old.mode & PERMISSIONS).catch(() => {});
      }
      await keepAs(target);
    },
    old && OWNER_ONLY,
  );
}
