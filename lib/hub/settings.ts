// The environment variables that Hugging Face's own clients read.
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import querystring from "node:querystring";
import { expected, messageOf, TenstileError } from "../support/errors.js";

export interface HubSettings {
  readonly cache: string;
  /** With no slash at its end, and no password. */
  readonly endpoint: string;
  readonly isOffline: boolean;
  /** How long the Hub may be silent when it is asked about a file. */
  readonly etagTimeoutMs: number;
  /** How long it may be silent during a download. */
  readonly downloadTimeoutMs: number;
  /** The header for the endpoint, and for no other host. */
  readonly authorization?: string;
  readonly signal?: AbortSignal;
}

const DEFAULT_ENDPOINT = "https://huggingface.co";
const DEFAULT_TIMEOUT_SECONDS = 10;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

const isOn = (value = ""): boolean => /^(1|on|yes|true)$/i.test(value);

export async function hubSettings(): Promise<HubSettings> {
  const { env } = process;
  const home = expand(env.HF_HOME || join(env.XDG_CACHE_HOME || "~/.cache", "huggingface"));
  const endpoint = parseUrl("HF_ENDPOINT", env.HF_ENDPOINT || DEFAULT_ENDPOINT, ["http:", "https:"]);
  const isOffline = isOn(env.HF_HUB_OFFLINE) || isOn(env.TRANSFORMERS_OFFLINE);
  return {
    cache: expand(env.HF_HUB_CACHE || env.HUGGINGFACE_HUB_CACHE || join(home, "hub")),
    endpoint: endpoint.origin + endpoint.pathname.replace(/\/+$/, ""),
    isOffline,
    etagTimeoutMs: timeoutOf("HF_HUB_ETAG_TIMEOUT"),
    downloadTimeoutMs: timeoutOf("HF_HUB_DOWNLOAD_TIMEOUT"),
    authorization: isOffline ? undefined : await authorizationOf(endpoint, home),
  };
}

export function showsProgress(): boolean {
  return !isOn(process.env.HF_HUB_DISABLE_PROGRESS_BARS);
}

/** The URL of the proxy that a request goes through, or an empty string. */
export function proxyFor(target: URL): string {
  const names = [`${target.protocol.replace(":", "")}_proxy`, "all_proxy"];
  const name = names.flatMap((lower) => [lower, lower.toUpperCase()]).find((each) => process.env[each]);
  if (!name || isExempt(target)) return "";
  const value = process.env[name] as string;
  // socks5h asks that the proxy look up the host's name, which undici always leaves to it. GNOME writes socks.
  const whole = value.includes("://") ? value.replace(/^socks(5h)?:/i, "socks5:") : `http://${value}`;
  const url = parseUrl(name, whole, ["http:", "https:", "socks5:"]);
  // Other clients take a stray % as it is, and undici would throw.
  url.password = encodeURIComponent(querystring.unescape(url.password));
  return url.href;
}

/** NO_PROXY is `*`, or lists hosts. Each stands for its subdomains too, and may have a port. */
function isExempt({ hostname, port, protocol }: URL): boolean {
  const list = (process.env.no_proxy ?? process.env.NO_PROXY ?? "").toLowerCase();
  const names = [`.${hostname}`, `.${hostname}:${port || (protocol === "https:" ? 443 : 80)}`];
  const suffixes = (list.match(/[^,\s]+/g) ?? []).map((host) => host.replace(/^(\*?\.)?/, "."));
  return list === "*" || suffixes.some((suffix) => names.some((name) => name.endsWith(suffix)));
}

/** The error does not show the value, which may hold a password. */
function parseUrl(name: string, value: string, protocols: readonly string[]): URL {
  const url = URL.canParse(value) ? new URL(value) : undefined;
  if (url && protocols.includes(url.protocol)) return url;
  const starts = protocols.map((protocol) => `${protocol}//`).join(" or ");
  throw new TenstileError("INVALID_ARGUMENT", `${name} is not a URL that begins with ${starts}`);
}

/** A Dockerfile, a unit or a .env file passes `~` and `$HOME` on as they are. A variable that is not set stays. */
function expand(path: string): string {
  return path
    .replace(/^~(?=\/|$)/, () => homedir())
    .replace(/\$(\w+)|\$\{(\w+)\}/g, (whole, bare, braced) => process.env[bare ?? braced] ?? whole);
}

function timeoutOf(name: string): number {
  const seconds = Number(process.env[name] ?? 0);
  if (!(seconds >= 0)) throw expected(name, "a number of seconds", process.env[name]);
  return Math.min(Math.ceil((seconds || DEFAULT_TIMEOUT_SECONDS) * 1000), LONGEST_TIMER_MS);
}

async function authorizationOf({ username, password }: URL, home: string): Promise<string | undefined> {
  if (username)
    return `Basic ${Buffer.from(querystring.unescape(`${username}:${password}`)).toString("base64")}`;
  const { HF_HUB_DISABLE_IMPLICIT_TOKEN, HF_TOKEN, HUGGING_FACE_HUB_TOKEN, HF_TOKEN_PATH } = process.env;
  if (isOn(HF_HUB_DISABLE_IMPLICIT_TOKEN)) return undefined;
  const path = expand(HF_TOKEN_PATH || join(home, "token"));
  const given = (HF_TOKEN || HUGGING_FACE_HUB_TOKEN)?.trim();
  const token = (given || (await readToken(path))).replace(/[\r\n]/g, "").trim();
  if (/^[ -~]*$/.test(token)) return token ? `Bearer ${token}` : undefined;
  throw new TenstileError("INVALID_ARGUMENT", `The token in ${given ? "HF_TOKEN" : path} is not plain ASCII`);
}

async function readToken(path: string): Promise<string> {
  try {
    return await readFile(path, "utf8");
  } catch (cause) {
    if (["ENOENT", "ENOTDIR", "EACCES"].includes((cause as NodeJS.ErrnoException).code ?? "")) return "";
    throw new TenstileError("IO_ERROR", `Cannot read the token in ${path}: ${messageOf(cause)}`, { cause });
  }
}
