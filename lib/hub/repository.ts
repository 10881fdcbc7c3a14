// What the Hub says of a model's files. Like huggingface_hub, this asks only for `ID/resolve/REVISION/NAME`, the one
// route that every mirror has.
import { isCommit, isHash } from "./cache.js";
import { HubError, HubHttp, type Reply } from "./http.js";
import type { HubSettings } from "./settings.js";

export interface HubFile {
  readonly name: string;
  readonly url: URL;
  /** Its ETag, unless a mirror has put something else there. */
  readonly hash?: string;
  readonly size?: number;
}

export interface Answer {
  /** Some mirrors name none when they lack the file. */
  readonly commit?: string;
  /** Undefined if there is no such file. */
  readonly file?: HubFile;
  readonly reply: Reply;
}

export class HubRepository {
  readonly http: HubHttp;

  constructor(
    readonly id: string,
    readonly settings: HubSettings,
  ) {
    this.http = new HubHttp(settings);
  }

  ask(revision: string, name: string): Promise<Answer> {
    const { endpoint, etagTimeoutMs: timeoutMs } = this.settings;
    const path = [revision, ...name.split("/")]
      .map((part) => encodeURIComponent(part.toWellFormed()))
      .join("/");
    const url = new URL(`${endpoint}/${this.id}/resolve/${path}`);
    return this.http.send(url, { method: "HEAD", timeoutMs, stopsAt: describesFile }, (reply) => {
      const named = reply.header("x-repo-commit");
      const commit = isCommit(named) ? named : undefined;
      if (reply.status === 404 && (reply.header("x-error-code") ?? "EntryNotFound") === "EntryNotFound")
        return { commit, reply };
      if (reply.status !== 200 && !reply.location) throw HubError.of(reply);
      if (!commit)
        throw new HubError(`${reply.url.origin} named no commit, so it is not a Hub. Check HF_ENDPOINT`);
      return { commit, reply, file: { name, url, hash: hashIn(reply), size: sizeIn(reply) } };
    });
  }
}

/** The Hub describes a file in its redirect to the store that holds it. The store has ETags of its own. */
function describesFile({ url, location, header }: Reply): boolean {
  return Boolean(header("x-linked-etag") || (header("x-repo-commit") && location?.origin !== url.origin));
}

function hashIn({ header }: Reply): string | undefined {
  const etag = (header("x-linked-etag") ?? header("etag"))?.replace(/^W\/|"/g, "");
  return isHash(etag) ? etag : undefined;
}

function sizeIn({ location, header }: Reply): number | undefined {
  const size = header("x-linked-size") ?? (location ? undefined : header("content-length"));
  return size && /^\d+$/.test(size) ? Number(size) : undefined;
}
