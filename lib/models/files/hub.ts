// Models on the Hub, kept in the cache that Hugging Face's own clients share.

import { join } from "node:path";
import { getRepoFolderName, HubApiError, type ListFileEntry, listFiles, modelInfo } from "@huggingface/hub";
import { expected, messageOf, TenstileError } from "../../errors.js";
import { download } from "./download.js";
import { HubCache, isCommit } from "./hub-cache.js";
import { type HubSettings, hubSettings } from "./hub-settings.js";
import { inFolder, isInnerPath, type Source } from "./paths.js";
import { drawProgress, type Progress } from "./progress.js";

export interface HubOptions {
  readonly revision?: string;
  readonly onProgress?: (progress: Progress) => void;
}

interface Listing {
  readonly commit: string;
  readonly entries: ReadonlyMap<string, ListFileEntry>;
}

const HUB_ID = /^(\w[\w.-]*\/)?\w[\w.-]*$/;
/** The Hub's ways of saying that there is no such model for this user. Any other failure may pass. */
const REFUSALS = [401, 403, 404];

export async function onHub(id: string, { revision = "main", onProgress }: HubOptions): Promise<Source> {
  if (!HUB_ID.test(id))
    throw new TenstileError("IO_ERROR", `${id} is neither a folder nor a Hub id such as owner/name`);
  if (!isInnerPath(revision)) throw expected(id, "revision to be a branch, tag or commit", revision);
  const settings = await hubSettings();
  const cache = new HubCache(join(settings.cache, getRepoFolderName({ type: "model", name: id })));
  if (settings.isOffline) return fromCache(cache, id, revision, "the Hub is set to offline");

  let listing: Listing;
  try {
    listing = await list(id, revision, settings);
  } catch (cause) {
    if (!(cause instanceof HubApiError && REFUSALS.includes(cause.statusCode)))
      return fromCache(cache, id, revision, `${settings.hubUrl} did not answer: ${reasonOf(cause)}`);
    const advice = "Check the name, and set HF_TOKEN if the model is private or gated";
    const message = `${settings.hubUrl} has no ${id} at ${revision} (HTTP ${cause.statusCode}), and it is not a folder. ${advice}`;
    throw new TenstileError("IO_ERROR", message, { cause });
  }

  const { commit, entries } = listing;
  await cache.startNotingAbsences(commit);
  const report =
    onProgress ?? (settings.showsProgress && process.stderr.isTTY ? drawProgress(process.stderr) : undefined);
  async function find(name: string): Promise<string | undefined> {
    const entry = entries.get(name);
    if (!entry) return cache.noteAbsent(commit, name).then(() => undefined);
    try {
      return await cache.keep(commit, entry, (path) =>
        download({ id, commit, entry }, path, settings, report),
      );
    } catch (cause) {
      throw new TenstileError("IO_ERROR", `Cannot download ${name} of ${id}: ${reasonOf(cause)}`, { cause });
    }
  }
  return { folder: cache.snapshot(commit), find, markWhole: () => cache.setCommit(revision, commit) };
}

async function list(id: string, revision: string, settings: HubSettings): Promise<Listing> {
  const { hubUrl, accessToken, timeoutMs } = settings;
  const timed: typeof fetch = (url, init) => fetch(url, { ...init, signal: AbortSignal.timeout(timeoutMs) });
  const access = { hubUrl, accessToken, fetch: timed };
  const { sha: commit } = await modelInfo({ ...access, name: id, revision, additionalFields: ["sha"] });
  if (!isCommit(commit)) throw new Error("its reply names no commit");

  const entries = new Map<string, ListFileEntry>();
  const repo = { type: "model", name: id } as const;
  for await (const entry of listFiles({ ...access, repo, revision: commit, recursive: true })) {
    if (entry.type === "file") entries.set(entry.path, entry);
  }
  return { commit, entries };
}

/** A file that is not in the cache may be one that the model lacks, or one that was never downloaded. */
async function fromCache(cache: HubCache, id: string, revision: string, reason: string): Promise<Source> {
  const notCached = (what: string): string =>
    `${what} at ${revision} is not in the cache ${cache.folder}, and ${reason}`;
  const commit = await cache.findCommit(revision);
  if (!commit) throw new TenstileError("IO_ERROR", notCached(id));

  const snapshot = inFolder(cache.snapshot(commit));
  const find = async (name: string): Promise<string | undefined> => {
    const path = await snapshot.find(name);
    if (path || cache.isAbsent(commit, name)) return path;
    const advice = `Load the model once with the Hub in reach, or name the folder ${snapshot.folder} to take it as it is`;
    if (cache.notesAbsences(commit))
      throw new TenstileError("IO_ERROR", `${notCached(`${name} of ${id}`)}. ${advice}`);
    process.emitWarning(`${notCached(`${name} of ${id}`)}, so the model is taken to have none. ${advice}`);
    return undefined;
  };
  return { folder: snapshot.folder, find };
}

/** `fetch` says only "fetch failed", and keeps the reason in its cause. */
function reasonOf(error: unknown): string {
  return messageOf(error instanceof TypeError && error.cause ? error.cause : error);
}
