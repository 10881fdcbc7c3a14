// The environment variables that Hugging Face's own clients read.
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { HUB_URL } from "@huggingface/hub";

export interface HubSettings {
  readonly cache: string;
  readonly hubUrl: string;
  readonly accessToken?: string;
  readonly isOffline: boolean;
  readonly showsProgress: boolean;
  /** How long a question to the Hub may take before the cache answers it. */
  readonly timeoutMs: number;
}

const DEFAULT_TIMEOUT_SECONDS = 10;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

const isOn = (value = ""): boolean => /^(1|on|yes|true)$/i.test(value);

export async function hubSettings(): Promise<HubSettings> {
  const { env } = process;
  const home = env.HF_HOME || join(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "huggingface");
  const seconds = Math.abs(Number(env.HF_HUB_ETAG_TIMEOUT)) || DEFAULT_TIMEOUT_SECONDS;
  return {
    cache: env.HF_HUB_CACHE || env.HUGGINGFACE_HUB_CACHE || join(home, "hub"),
    hubUrl: (env.HF_ENDPOINT || HUB_URL).replace(/\/+$/, ""),
    accessToken: isOn(env.HF_HUB_DISABLE_IMPLICIT_TOKEN) ? undefined : await tokenOf(home),
    isOffline: isOn(env.HF_HUB_OFFLINE) || isOn(env.TRANSFORMERS_OFFLINE),
    showsProgress: !isOn(env.HF_HUB_DISABLE_PROGRESS_BARS),
    timeoutMs: Math.min(Math.ceil(seconds * 1000), LONGEST_TIMER_MS),
  };
}

async function tokenOf(home: string): Promise<string | undefined> {
  const { HF_TOKEN, HF_TOKEN_PATH } = process.env;
  const token = HF_TOKEN || (await readFile(HF_TOKEN_PATH || join(home, "token"), "utf8").catch(() => ""));
  return token.trim() || undefined;
}
