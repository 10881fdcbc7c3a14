import type { FileHandle } from "node:fs/promises";
import { HubError, isTransient, type Reply, retrying } from "./http.js";
import type { Progress } from "./progress.js";
import type { HubFile, HubRepository } from "./repository.js";

/** Writes a file of the Hub into `target`. After a break it asks for the rest. */
export async function download(
  { http, settings }: HubRepository,
  { name, url, size }: HubFile,
  target: FileHandle,
  onProgress?: (progress: Progress) => void,
): Promise<void> {
  let loaded = 0;
  let total = size;

  async function receive(reply: Reply, body: AsyncIterable<Buffer>): Promise<void> {
    // A server that knows no ranges sends it all again.
    if (reply.status === 200) loaded = 0;
    else if (reply.status !== 206) throw HubError.of(reply);
    else if (!reply.header("content-range")?.startsWith(`bytes ${loaded}-`))
      throw new HubError(`${reply.url.origin} sent another part of the file than was asked for`);
    if (loaded === 0) total ??= Number(reply.header("content-length")) || undefined;

    for await (const chunk of body) {
      if (total !== undefined && loaded + chunk.length > total)
        throw new HubError(`more than its ${total} bytes came`);
      await writeAt(target, chunk, loaded);
      loaded += chunk.length;
      onProgress?.({ file: name, loaded, total: total ?? loaded });
    }
    if (loaded < (total ?? 0)) throw new HubError(`only ${loaded} of its ${total} bytes came`, true);
  }

  let furthest = 0;
  /** A break after some gain is no failure, so a long download may have any number. Gives whether the file is whole. */
  async function attempt(): Promise<boolean> {
    const headers = loaded > 0 ? { range: `bytes=${loaded}-` } : undefined;
    try {
      await http.send(url, { method: "GET", headers, timeoutMs: settings.downloadTimeoutMs }, receive);
      return true;
    } catch (error) {
      if (!isTransient(error) || loaded <= furthest) throw error;
      furthest = loaded;
      return loaded === total;
    }
  }

  while (!(await retrying(attempt, settings.signal)));
  await target.truncate(loaded);
}

/** A write may take only a part of its bytes, as when the disk fills. */
async function writeAt(file: FileHandle, bytes: Buffer, position: number): Promise<void> {
  for (let done = 0; done < bytes.length; )
    done += (await file.write(bytes, done, bytes.length - done, position + done)).bytesWritten;
}
