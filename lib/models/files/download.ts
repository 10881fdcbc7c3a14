import { createHash } from "node:crypto";
import { open } from "node:fs/promises";
import { downloadFile, type ListFileEntry } from "@huggingface/hub";
import { hashOf } from "./hub-cache.js";
import type { HubSettings } from "./hub-settings.js";
import type { Progress } from "./progress.js";

export interface HubFile {
  readonly id: string;
  readonly commit: string;
  readonly entry: ListFileEntry;
}

/** Writes a file of the Hub to a path. Rejects unless its size and hash are as listed. */
export async function download(
  source: HubFile,
  path: string,
  settings: HubSettings,
  onProgress?: (progress: Progress) => void,
): Promise<void> {
  const { entry } = source;
  const total = entry.size;
  const hash = entry.lfs ? createHash("sha256") : createHash("sha1").update(`blob ${total}\0`);
  const file = await open(path, "wx");
  try {
    let loaded = 0;
    for await (const chunk of await streamOf(source, settings)) {
      loaded += chunk.length;
      if (loaded > total) break;
      hash.update(chunk);
      await file.appendFile(chunk);
      onProgress?.({ file: entry.path, loaded, total });
    }
    if (loaded !== total) throw new Error(`${loaded} bytes came, where the Hub lists ${total}`);
    if (hash.digest("hex") !== hashOf(entry)) throw new Error("its hash is not the one that the Hub lists");
    await file.sync();
  } finally {
    await file.close();
  }
}

async function streamOf(
  { id, commit, entry }: HubFile,
  { hubUrl, accessToken }: HubSettings,
): Promise<AsyncIterable<Uint8Array>> {
  const url = `${hubUrl}/${id}/resolve/${commit}/${entry.path.split("/").map(encodeURIComponent).join("/")}`;
  // Given the listing's facts, the client skips a ranged request that some mirrors answer without an ETag.
  const downloadInfo = { url, size: entry.size, etag: hashOf(entry) };
  const blob = await downloadFile({ repo: id, path: entry.path, hubUrl, accessToken, downloadInfo });
  return (blob as Blob).stream();
}
