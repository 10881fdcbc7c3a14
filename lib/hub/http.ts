// Requests to the Hub: through the user's proxy, given up when they stall, and tried again when that may help.
import { setTimeout as sleep } from "node:timers/promises";
import pRetry from "p-retry";
import type { Dispatcher } from "undici";
import { messageOf } from "../support/errors.js";
import { type HubSettings, proxyFor } from "./settings.js";

export interface Reply {
  readonly url: URL;
  readonly status: number;
  /** Where a redirect leads. */
  readonly location?: URL;
  header(name: string): string | undefined;
}

export interface Request {
  readonly method: "HEAD" | "GET";
  readonly headers?: Readonly<Record<string, string>>;
  /** The longest silence, before the reply or within it. */
  readonly timeoutMs: number;
  /** Whether a redirect says enough, and is not to be followed. */
  readonly stopsAt?: (redirect: Reply) => boolean;
}

export const BACK_OFF = { retries: 5, minTimeout: 500, maxTimeout: 8000 };

const MOST_REDIRECTS = 10;
const LONGEST_WAIT_SECONDS = 300;
const REDIRECTS = [301, 302, 303, 307, 308];
const TRANSIENT_STATUSES = [408, 429, 500, 502, 503, 504];
/** An unknown host or a bad certificate, say, will be no better in a few seconds. */
const TRANSIENT_CODES =
  /^(ECONN|ETIMEDOUT|EPIPE|EAI_AGAIN|E(NET|HOST)(UNREACH|DOWN)|UND_ERR_(SOCKET|CONNECT|RES_|PRX_CONN|DESTROYED))/;

/** The Hub, or the way to it, has failed. */
export class HubError extends Error {
  constructor(
    message: string,
    readonly isTransient = false,
    readonly reply?: Reply,
  ) {
    super(message);
  }

  static of(reply: Reply): HubError {
    const said = reply.header("x-error-message")?.replace(/[^ -~]/g, "?");
    const wait = secondsToWait(reply);
    const details = [`HTTP ${reply.status}`, said?.slice(0, 300), wait > 0 && `try again in ${wait} s`];
    const isTransient = TRANSIENT_STATUSES.includes(reply.status) && wait <= LONGEST_WAIT_SECONDS;
    return new HubError(
      `${reply.url.origin} answered ${details.filter(Boolean).join(": ")}`,
      isTransient,
      reply,
    );
  }
}

/** The Hub's own header is of the form `RateLimit: "resolvers";r=0;t=55`. */
function secondsToWait(reply: Reply): number {
  const reset = reply.header("ratelimit")?.match(/\br=0\s*;\s*t=(\d+)/)?.[1];
  return Number(reset ?? reply.header("retry-after")) || 0;
}

export function isTransient(error: unknown): error is HubError {
  return error instanceof HubError && error.isTransient;
}

export function retrying<Result>(attempt: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
  return pRetry(attempt, {
    ...BACK_OFF,
    signal,
    async shouldRetry({ error }) {
      if (isTransient(error) && error.reply)
        await sleep(1000 * Math.max(secondsToWait(error.reply), 0), undefined, { signal });
      return isTransient(error);
    },
  });
}

export class HubHttp {
  /** By origin, since that decides the proxy. */
  readonly #agents = new Map<string, { agent: Dispatcher; sockets: AbortController }>();

  constructor(private readonly settings: HubSettings) {}

  /** Follows redirects, and hands the last reply to `read`. */
  async send<Result>(
    start: URL,
    { method, headers, timeoutMs, stopsAt }: Request,
    read: (reply: Reply, body: AsyncIterable<Buffer>) => Result | Promise<Result>,
  ): Promise<Result> {
    const { endpoint, authorization } = this.settings;
    for (let url = start, redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
      const agent = await this.#agentFor(url);
      const response = await this.#awaiting(
        url,
        timeoutMs,
        agent.request({
          method,
          // Or each HEAD would close its connection, and the next would need a new handshake.
          reset: false,
          origin: url.origin,
          path: url.pathname + url.search,
          headers: {
            ...headers,
            "user-agent": "tenstile",
            // Sizes and ranges are those of the file itself.
            "accept-encoding": "identity",
            authorization: url.origin === new URL(endpoint).origin ? authorization : undefined,
          },
        }),
      );
      try {
        const reply = replyOf(url, response);
        if (!reply.location || stopsAt?.(reply))
          return await read(reply, this.#chunks(url, timeoutMs, response.body));
        url = reply.location;
      } finally {
        response.body.on("error", () => {}).destroy();
      }
    }
    throw new HubError(`${start.origin} redirected more than ${MOST_REDIRECTS} times`);
  }

  async *#chunks(url: URL, timeoutMs: number, body: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    const chunks = body[Symbol.asyncIterator]();
    for (;;) {
      const { done, value } = await this.#awaiting(url, timeoutMs, chunks.next());
      if (done) return;
      yield value;
    }
  }

  /** undici's own timeouts do not cover a proxy that never opens its tunnel. */
  async #awaiting<Result>(url: URL, timeoutMs: number, pending: Promise<Result>): Promise<Result> {
    const { signal } = this.settings;
    let giveUp = (): void => {};
    const stall = new Promise<never>((_, reject) => {
      giveUp = () => reject(new HubError(`${url.origin} was silent for ${timeoutMs / 1000} s`, true));
    });
    const timer = setTimeout(giveUp, signal?.aborted ? 0 : timeoutMs);
    signal?.addEventListener("abort", giveUp);
    try {
      const result = await Promise.race([pending, stall]);
      signal?.throwIfAborted();
      return result;
    } catch (cause) {
      this.#hangUp(url);
      signal?.throwIfAborted();
      if (cause instanceof HubError) throw cause;
      const { code = "" } = cause as NodeJS.ErrnoException;
      throw new HubError(
        `${url.origin} did not answer: ${messageOf(cause) || code}`,
        TRANSIENT_CODES.test(code),
      );
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", giveUp);
    }
  }

  async #agentFor(url: URL): Promise<Dispatcher> {
    const undici = await import("undici");
    const known = this.#agents.get(url.origin);
    if (known) return known.agent;
    const sockets = new AbortController();
    const agent = newAgent(undici, proxyFor(url), sockets.signal);
    this.#agents.set(url.origin, { agent, sockets });
    return agent;
  }

  /** Destroying the agent leaves a connection that is still being made, which would keep the process alive. */
  #hangUp({ origin }: URL): void {
    const known = this.#agents.get(origin);
    this.#agents.delete(origin);
    void known?.agent.destroy();
    known?.sockets.abort();
  }
}

/** `signal` closes every socket that the agent has opened. */
function newAgent(undici: typeof import("undici"), proxy: string, signal: AbortSignal): Dispatcher {
  const connect = { signal, timeout: 0 };
  const options = { connect, headersTimeout: 0, bodyTimeout: 0 };
  if (!proxy) return new undici.Agent(options);
  // ProxyAgent takes SOCKS too, but if it is given options for the socket, it speaks TLS to the proxy.
  if (proxy.startsWith("socks5:"))
    return new undici.Socks5ProxyAgent(proxy, { connect: undici.buildConnector(connect) });
  // Most proxies open tunnels to port 443 only, so plain HTTP is forwarded.
  return new undici.ProxyAgent({ ...options, uri: proxy, proxyTls: connect, proxyTunnel: false });
}

function replyOf(url: URL, { statusCode: status, headers }: Dispatcher.ResponseData): Reply {
  const header = (name: string): string | undefined => [headers[name]].flat()[0];
  const target = REDIRECTS.includes(status) ? header("location") : undefined;
  return {
    url,
    status,
    header,
    location: target && URL.canParse(target, url.href) ? new URL(target, url) : undefined,
  };
}
