// A line to one worker process, which native/supervisor/ starts and watches.

import { stripVTControlCharacters } from "node:util";
import { addon } from "../../../addon/addon.js";
import type { Lock } from "../../../files/lock.js";
import { TenstileError } from "../../../support/errors.js";
import { serially } from "../../../support/serial.js";

export interface WorkerCommand {
  /** The path of a program whose `main` calls `serve` of native/worker/serve.h. */
  readonly command: string;
  readonly args?: readonly string[];
  /** Laid over `process.env`. An undefined value removes the variable. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** Locks that the worker shares for as long as it lives. */
  readonly locks?: readonly Lock[];
}

export interface Request {
  readonly message: Uint8Array;
  readonly timeoutMs: number;
  readonly upload?: Uint8Array;
  readonly download?: Uint8Array;
}

/** What became of a worker. */
type Ending = "closed" | "lost" | "timedOut" | "notStarted";

interface AddonWorker {
  send(message: Uint8Array, upload: Uint8Array, download: Uint8Array, timeoutMs: number): void;
  close(): void;
}

interface WorkerAddon {
  startWorker(
    commandLine: string[],
    environment: string[],
    lockDescriptors: number[],
    listener: (event: "answered" | Ending, message: Buffer, log: string) => void,
  ): AddonWorker;
}

interface Exchange {
  /** Held here because the addon uses its arrays from another thread. */
  readonly request: Request;
  resolve(answer: Buffer): void;
  reject(error: TenstileError): void;
}

const NO_BYTES = new Uint8Array();
const LONGEST_TIMEOUT_MS = 2 ** 40;
const LOG_LINES_SHOWN = 30;

function quoteLog(log: string): string {
  const lines = stripVTControlCharacters(log).trim().split("\n").slice(-LOG_LINES_SHOWN).join("\n");
  return lines && ` The end of its log:\n${lines}`;
}

export class Connection {
  /** Resolves when the worker is gone. */
  readonly ended: Promise<void>;
  readonly #worker: AddonWorker;
  readonly #requests = serially();
  readonly #chipsInUse = new Set<number>();
  #closing = false;
  #exchange?: Exchange;
  #failure?: TenstileError;

  constructor({ command, args = [], env, locks = [] }: WorkerCommand) {
    const environment = Object.entries({ ...process.env, ...env })
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => `${name}=${value}`);
    let markEnded: () => void;
    this.ended = new Promise((resolve) => {
      markEnded = resolve;
    });
    this.#worker = addon<WorkerAddon>().startWorker(
      [command, ...args],
      environment,
      locks.map((lock) => lock.descriptor),
      (event, message, log) => {
        const exchange = this.#exchange;
        if (event === "answered") {
          exchange?.resolve(message);
        } else {
          this.#failure = this.#errorFor(event, message.toString(), log);
          exchange?.reject(this.#failure);
          markEnded();
        }
        this.#exchange = undefined;
      },
    );
  }

  get usable(): boolean {
    return !this.#closing && !this.#failure;
  }

  send(request: Request): Promise<Buffer> {
    return this.#requests(() => this.#sendNow(request));
  }

  claim(chip: number): void {
    if (this.#chipsInUse.has(chip)) throw new TenstileError("DEVICE_BUSY", "The chip is already open");
    this.#chipsInUse.add(chip);
  }

  /** The worker ends when its last chip is released. */
  async release(chip: number): Promise<void> {
    this.#chipsInUse.delete(chip);
    if (this.#chipsInUse.size > 0) return;
    this.#closing = true;
    this.#worker.close();
    await this.ended;
  }

  #sendNow(request: Request): Promise<Buffer> {
    return new Promise((resolve, reject) => {
      if (this.#failure) throw this.#failure;
      const { message, upload = NO_BYTES, download = NO_BYTES, timeoutMs } = request;
      this.#worker.send(message, upload, download, Math.min(Math.ceil(timeoutMs), LONGEST_TIMEOUT_MS));
      this.#exchange = { request, resolve, reject };
    });
  }

  #errorFor(ending: Ending, detail: string, log: string): TenstileError {
    switch (ending) {
      case "closed":
        return new TenstileError("DEVICE_CLOSED", "The device is closed");
      case "notStarted":
        return new TenstileError("NOT_INSTALLED", `The device's worker did not start: ${detail}`);
      case "lost":
        return new TenstileError("DEVICE_LOST", `The device's worker ${detail}.${quoteLog(log)}`);
      case "timedOut": {
        const problem = `The device did not answer within ${this.#exchange?.request.timeoutMs} ms (timeoutMs)`;
        return new TenstileError("DEVICE_TIMEOUT", `${problem}, so its worker was ended.${quoteLog(log)}`);
      }
    }
  }
}
