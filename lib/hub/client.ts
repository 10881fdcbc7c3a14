// Models on the Hub, kept in the cache that Hugging Face's own clients share.

import type { FileHandle } from "node:fs/promises";
import { resolve } from "node:path";
import { expected, messageOf, TenstileError } from "../support/errors.js";
import { type Condition, HubCache } from "./cache.js";
import { download } from "./download.js";
import { HubError, retrying } from "./http.js";
import { drawingDownloads, type Progress } from "./progress.js";
import { type Answer, type HubFile, HubRepository } from "./repository.js";
import { hubSettings } from "./settings.js";
import { isInnerPath, type Source } from "./source.js";

export interface HubOptions {
  readonly revision?: string;
  readonly cacheDir?: string;
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: Progress) => void;
}

const HUB_ID = /^(\w[\w.-]*\/)?\w[\w.-]*$/;
/** Asking for any file tells a revision's commit. Every model has this one. */
const FIRST_FILE = "config.json";
/** The Hub's ways of saying that there is no such model for this user. */
const REFUSALS = [401, 403, 404];

export async function onHub(id: string, options: HubOptions): Promise<Source> {
  const { revision = "main", onProgress, cacheDir, signal } = options;
  if (!HUB_ID.test(id))
    throw new TenstileError("IO_ERROR", `${id} is neither a folder nor a Hub id such as owner/name`);
  if (!isInnerPath(revision)) throw expected(id, "revision to be a branch, tag or commit", revision);
  const usual = await hubSettings();
  const settings = { ...usual, cache: cacheDir === undefined ? usual.cache : resolve(cacheDir), signal };
  const hub = new HubRepository(id, settings);
  const cache = new HubCache(settings.cache, id);
  await cache.removeAbandoned();

  const cached = await cache.findCommit(revision);
  try {
    // With a cached copy to go on with, the Hub gets one try.
    const commit = await (cached ? commitOf(hub, revision) : retrying(() => commitOf(hub, revision), signal));
    return new Snapshot(hub, cache, revision, commit, onProgress);
  } catch (cause) {
    if (!(cause instanceof HubError)) throw cause;
    if (cached && cause.reply?.header("x-error-code") !== "RevisionNotFound")
      return new Snapshot(hub, cache, revision, cached, onProgress, cause);
    const message = `${id} at ${revision} is not in the cache ${cache.folder}, nor a folder, and ${explain(hub, cause)}`;
    throw new TenstileError("IO_ERROR", message, { cause });
  }
}

async function commitOf(hub: HubRepository, revision: string): Promise<string> {
  if (hub.settings.isOffline) throw new HubError("the Hub is set to offline");
  const { commit, reply } = await hub.ask(revision, FIRST_FILE);
  if (commit) return commit;
  throw HubError.of(reply);
}

function explain({ id, settings }: HubRepository, error: unknown): string {
  const reply = error instanceof HubError ? error.reply : undefined;
  if (!reply || !REFUSALS.includes(reply.status)) return messageOf(error);
  const advice =
    reply.header("x-error-code") === "GatedRepo"
      ? `The model is gated: ask for access at ${settings.endpoint}/${id}, and set HF_TOKEN to a token of that account`
      : "Check the name and the revision, and set HF_TOKEN to a valid token if the model is private";
  return `${messageOf(error).replace(/\.$/, "")}. ${advice}`;
}

/** The files of one commit: from the cache where it has them whole, and otherwise from the Hub. */
class Snapshot implements Source {
  readonly folder: string;
  readonly #found = new Map<string, Promise<string | undefined>>();

  constructor(
    private readonly hub: HubRepository,
    private readonly cache: HubCache,
    private readonly revision: string,
    private readonly commit: string,
    private readonly onProgress: HubOptions["onProgress"],
    /** Why the Hub is not to be asked. */
    private readonly outage?: HubError,
  ) {
    this.folder = cache.snapshot(commit);
  }

  find(name: string): Promise<string | undefined> {
    const found =
      this.#found.get(name) ??
      this.#has(name).then(
        (has) => (has ? this.cache.snapshot(this.commit, name) : undefined),
        (cause) => {
          if (cause instanceof TenstileError) throw cause;
          const message = `Cannot download ${name} of ${this.hub.id}: ${explain(this.hub, cause)}`;
          throw new TenstileError("IO_ERROR", message, { cause });
        },
      );
    this.#found.set(name, found);
    return found;
  }

  markWhole(): Promise<void> {
    return this.cache.setCommit(this.revision, this.commit);
  }

  async #has(name: string): Promise<boolean> {
    const { cache, commit } = this;
    const condition = await cache.conditionOf(commit, name);
    if (condition === "whole") return true;
    const canDoWithoutHub =
      condition === "unchecked" || (condition === "missing" && (await cache.isAbsent(commit, name)));
    const answer = canDoWithoutHub ? await this.#askOnce(name) : await this.#insist(name, condition);
    if (!answer) return condition === "unchecked";

    const { file } = answer;
    if (!file && condition === "damaged") throw new Error("the cached file is damaged, and the Hub has none");
    if (condition === "unchecked" && !file?.hash) return true;
    await cache.setAbsent(commit, name, !file);
    if (file) await cache.keep(commit, file, (target) => this.#download(file, target));
    return file !== undefined;
  }

  #download(file: HubFile, target: FileHandle): Promise<void> {
    const start = (onProgress: HubOptions["onProgress"]): Promise<void> =>
      download(this.hub, file, target, onProgress);
    return this.onProgress ? start(this.onProgress) : drawingDownloads(start);
  }

  /** A mirror may since have got a file that it lacked, so even a noted absence is asked about. */
  async #askOnce(name: string): Promise<Answer | undefined> {
    return this.outage ? undefined : this.#ask(name).catch(() => undefined);
  }

  /** To take a file that was never downloaded for one that the model lacks would give another model. */
  async #insist(name: string, condition: Condition): Promise<Answer> {
    const { hub, cache, outage } = this;
    if (!outage) return retrying(() => this.#ask(name), hub.settings.signal);
    const [problem, otherwise] =
      condition === "damaged"
        ? ["is damaged", ""]
        : ["is not", `, or name the folder ${this.folder} if you know that it holds the whole model`];
    const what = `${name} of ${hub.id} at ${this.revision} ${problem} in the cache ${cache.folder}`;
    const message = `${what}, and ${explain(hub, outage)}. Load the model once with the Hub in reach${otherwise}`;
    throw new TenstileError("IO_ERROR", message, { cause: outage });
  }

  /** Some mirrors know a branch by its name alone, so the commit is asked for only if the branch has moved on. */
  async #ask(name: string): Promise<Answer> {
    const answer = await this.hub.ask(this.revision, name);
    if (!answer.commit || answer.commit === this.commit) return answer;
    const pinned = await this.hub.ask(this.commit, name);
    if (pinned.commit === this.commit) return pinned;
    throw new HubError(`${this.revision} has moved to another commit during the load. Try again`);
  }
}
