import type { Backend, DeviceBuffer, Stats } from "../backends/backend.js";
import { isDeviceFault, TenstileError } from "../support/errors.js";
import { serially } from "../support/serial.js";

const NO_STATS: Stats = {
  launches: 0,
  compiles: 0,
  uploadedBytes: 0,
  downloadedBytes: 0,
  liveBytes: 0,
  cpuFallbacks: 0,
};

let sessions = 0;

/** One opening of a backend, which every `Device` that shares it and all their tensors point to. */
export class Session {
  readonly id = sessions++;
  /** Why it can do no more work: it was closed, or its worker is gone. */
  ended?: TenstileError;
  /** How many open `Device`s share it. */
  devices = 0;
  private backend?: Backend;
  private readonly requests = new Set<Promise<unknown>>();
  private readonly enqueue = serially();

  /** The backend opens with the first task. If that fails, the next task tries again. */
  constructor(
    readonly name: string,
    private readonly open: () => Promise<Backend>,
  ) {}

  /** Runs tasks one at a time, in order, so that each sees the others' values either whole or untouched. */
  exclusively<T>(task: (backend: Backend) => T | Promise<T>): Promise<T> {
    return this.enqueue(async () => {
      if (this.ended) throw this.ended;
      try {
        this.backend ??= await this.open();
        return await task(this.backend);
      } catch (error) {
        if (this.backend && isDeviceFault(error)) await this.giveUp(error);
        throw error;
      }
    });
  }

  free(buffer: DeviceBuffer): void {
    this.backend?.free(buffer);
  }

  stats(): Stats {
    return { ...(this.backend?.stats() ?? NO_STATS) };
  }

  /** Has `close` wait for a request, which may take several tasks. */
  async serving<T>(request: Promise<T>): Promise<T> {
    this.requests.add(request);
    try {
      return await request;
    } finally {
      this.requests.delete(request);
    }
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.requests);
    await this.enqueue(async () => {
      if (this.ended) return;
      this.ended = new TenstileError("DEVICE_CLOSED", `The device ${this.name} is closed`);
      await this.backend?.close();
    });
  }

  private async giveUp(cause: TenstileError): Promise<void> {
    const message = `The device ${this.name} was lost, and its tensors with it. Open it again. ${cause.message}`;
    this.ended = new TenstileError("DEVICE_LOST", message, { cause });
    await this.backend?.close();
  }
}
