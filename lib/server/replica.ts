import { EventEmitter } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Delta } from "../models/generation/generation.js";
import { isCard } from "../runtime/open.js";
import { isDeviceFault, messageOf } from "../support/errors.js";
import type { Call, Thread } from "../support/thread.js";
import { sumOf } from "./counts.js";
import type { Workload } from "./pool.js";
import type {
  Batch,
  BoardMethods,
  Ending,
  Loading,
  Prompt,
  Readings,
  ReplicaSettings,
} from "./threads/board.js";

/** A failed replica did not load at its last try, and is tried again. */
export type ReplicaState = "loading" | "ready" | "reloading" | "failed";

export interface ReplicaOptions extends Omit<ReplicaSettings, "folders"> {
  readonly models: readonly { readonly folder: string; readonly workload: Workload }[];
}

/** Where each kind of work runs. Both may be one thread. */
export type Threads = Readonly<Record<Workload, Thread<BoardMethods>>>;

const PROBE_MS = 2000;
const FIRST_RETRY_MS = 1000;
const LONGEST_RETRY_MS = 15_000;
const RESET_COMMAND = "tt-smi -r";

/** Every model, on one device or split over several. It loads them again when one fails, and emits "change" with each new state. */
export class Replica extends EventEmitter<{ change: []; progress: [Loading] }> {
  state: ReplicaState = "loading";
  /** Why it is not ready. */
  error?: string;
  reloads = 0;
  /** The device's counters at the last probe. */
  stats?: Readings;
  readonly #closing = new AbortController();
  /** Ends the wait for the next probe. */
  #wake = new AbortController();
  #upkeep?: Promise<void>;

  constructor(
    readonly index: number,
    private readonly settings: ReplicaOptions,
    private readonly threads: Threads,
  ) {
    super();
  }

  get device(): string {
    return this.settings.devices.join("+");
  }

  /** Rejects if the first load fails. The replica keeps trying until it is closed. */
  async start(): Promise<void> {
    const loading = this.#load();
    this.#upkeep = loading.catch(() => {}).then(() => this.#keepUp());
    await loading;
  }

  encode(batch: Batch, call: Call): Promise<Float32Array[]> {
    return this.#watch(this.threads.batch.call("encode", { replica: this.index, ...batch }, call));
  }

  generate(prompt: Prompt, call: Call<Delta>): Promise<Ending> {
    return this.#watch(this.threads.generation.call("generate", { replica: this.index, ...prompt }, call));
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.#wake.abort();
    // A load can take minutes to give up. Ending the thread ends it.
    if (this.state !== "ready") return;
    await this.#upkeep;
    await this.#onEachThread((thread) => thread.call("unload", { replica: this.index }));
  }

  /** One after another, so that two loads do not need their memory at once. */
  async #onEachThread<Result>(call: (thread: Thread<BoardMethods>) => Promise<Result>): Promise<Result[]> {
    const results: Result[] = [];
    for (const thread of new Set(Object.values(this.threads))) results.push(await call(thread));
    return results;
  }

  async #keepUp(): Promise<void> {
    let retryMs = FIRST_RETRY_MS;
    while (!this.#closing.signal.aborted) {
      await (this.state === "ready" ? this.#probe() : this.#reload()).catch(() => {});
      if (this.state === "ready") {
        retryMs = FIRST_RETRY_MS;
        await this.#pause(PROBE_MS);
      } else if (this.state === "failed") {
        await this.#pause(retryMs);
        retryMs = Math.min(2 * retryMs, LONGEST_RETRY_MS);
      }
    }
  }

  async #pause(ms: number): Promise<void> {
    if (this.#closing.signal.aborted) return;
    this.#wake = new AbortController();
    await sleep(ms, undefined, { signal: this.#wake.signal }).catch(() => {});
  }

  async #probe(): Promise<void> {
    const probes = this.#onEachThread((thread) => thread.call("probe", { replica: this.index }));
    this.stats = sumOf(await this.#watch(probes));
  }

  async #reload(): Promise<void> {
    await this.#load();
    this.reloads++;
  }

  async #load(): Promise<void> {
    const { models, ...settings } = this.settings;
    try {
      await this.#onEachThread((thread) => {
        const folders = models.map(({ folder, workload }) =>
          this.threads[workload] === thread ? folder : undefined,
        );
        return thread.call(
          "load",
          { replica: this.index, ...settings, folders },
          { report: (loading) => this.emit("progress", loading) },
        );
      });
      this.#enter("ready");
    } catch (error) {
      this.#enter("failed", this.#withAdvice(messageOf(error)));
      throw error;
    }
  }

  /** A reset stops all that runs on the board, so it is left to the operator. */
  #withAdvice(message: string): string {
    if (!this.settings.devices.some(isCard) || message.includes(RESET_COMMAND)) return message;
    return `${message}\nIf ${this.device} stays unhealthy, reset its board with: ${RESET_COMMAND}`;
  }

  async #watch<Result>(work: Promise<Result>): Promise<Result> {
    const { reloads } = this;
    try {
      return await work;
    } catch (error) {
      if (isDeviceFault(error) && this.state === "ready" && this.reloads === reloads) {
        this.#enter("reloading", error.message);
        this.#wake.abort();
      }
      throw error;
    }
  }

  #enter(state: ReplicaState, error?: string): void {
    if (this.#closing.signal.aborted || (state === this.state && error === this.error)) return;
    this.state = state;
    this.error = error;
    this.emit("change");
  }
}
