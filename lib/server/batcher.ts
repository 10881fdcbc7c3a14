// Joins the texts of concurrent requests into batches. Nothing waits for company: a batch is what has queued up
// by the time that a replica is free.
import { EventEmitter } from "node:events";
import { isDeviceFault } from "../support/errors.js";
import { MOST_ATTEMPTS, type Pool, type Seat } from "./pool.js";
import type { Replica } from "./replica.js";
import type { Batch } from "./threads/board.js";
import type { CompactTokens } from "./tokens.js";

interface Job extends Batch {
  /** The inputs that no replica has, by index. */
  readonly unsent: number[];
  readonly outputs: Float32Array[];
  unanswered: number;
  /** It failed or was cancelled. */
  dropped: boolean;
  readonly attempts: number[];
  resolve(outputs: Float32Array[]): void;
  reject(error: unknown): void;
}

interface Item {
  readonly job: Job;
  readonly index: number;
}

export function countTokens(inputs: readonly CompactTokens[]): number {
  return inputs.reduce((sum, { ids }) => sum + ids.length, 0);
}

export class Batcher extends EventEmitter<{ batch: [Replica, Batch] }> {
  /** The jobs with unsent inputs, in the order of their turns. */
  readonly #queue = new Set<Job>();
  readonly #running = new Map<readonly Item[], AbortController>();
  #dispatching = false;

  constructor(
    private readonly pool: Pool,
    private readonly maxBatchTokens: number,
  ) {
    super();
  }

  /** Gives an output for each input, of which there is at least one. */
  submit({ model, head, inputs }: Batch, signal: AbortSignal): Promise<Float32Array[]> {
    let cancel: () => void;
    return new Promise<Float32Array[]>((resolve, reject) => {
      const job: Job = {
        model,
        head,
        inputs,
        unsent: [...inputs.keys()],
        outputs: new Array(inputs.length),
        unanswered: inputs.length,
        dropped: false,
        attempts: inputs.map(() => 0),
        resolve,
        reject,
      };
      cancel = () => this.#drop(job, signal.reason);
      signal.throwIfAborted();
      signal.addEventListener("abort", cancel);
      this.#enqueue(job);
    }).finally(() => signal.removeEventListener("abort", cancel));
  }

  #enqueue(job: Job): void {
    this.#queue.add(job);
    if (!this.#dispatching) void this.#dispatch();
  }

  async #dispatch(): Promise<void> {
    this.#dispatching = true;
    try {
      while (this.#queue.size > 0) {
        const seat = await this.pool.acquire("batch");
        if (this.#queue.size > 0) void this.#run(this.#takeItems(), seat);
        else seat.release();
      }
    } catch (error) {
      for (const job of this.#queue) this.#drop(job, error);
    }
    this.#dispatching = false;
  }

  /** A job that does not fit goes to the back, so that a large request cannot hold up small ones. */
  #takeItems(): Item[] {
    const jobs = [...this.#queue];
    const items: Item[] = [];
    let room = this.maxBatchTokens;
    for (const job of jobs.filter(({ model, head }) => model === jobs[0].model && head === jobs[0].head)) {
      const before = items.length;
      for (const index of job.unsent) {
        const { length } = job.inputs[index].ids;
        if (length > room && items.length > 0) break;
        items.push({ job, index });
        room -= length;
      }
      if (items.length === before) continue;
      job.unsent.splice(0, items.length - before);
      this.#queue.delete(job);
      if (job.unsent.length > 0) this.#queue.add(job);
    }
    return items;
  }

  async #run(items: readonly Item[], { replica, release }: Seat): Promise<void> {
    const { model, head } = items[0].job;
    const batch = { model, head, inputs: items.map(({ job, index }) => job.inputs[index]) };
    const controller = new AbortController();
    this.#running.set(items, controller);
    this.emit("batch", replica, batch);
    try {
      const outputs = await replica.encode(batch, { signal: controller.signal });
      for (const [place, { job, index }] of items.entries()) {
        job.outputs[index] = outputs[place];
        if (--job.unanswered === 0) job.resolve(job.outputs);
      }
    } catch (error) {
      for (const item of items) this.#retryOrDrop(item, error);
    } finally {
      this.#running.delete(items);
      release();
    }
  }

  #retryOrDrop({ job, index }: Item, error: unknown): void {
    if (job.dropped) return;
    if (isDeviceFault(error) && ++job.attempts[index] < MOST_ATTEMPTS) {
      job.unsent.push(index);
      this.#enqueue(job);
    } else {
      this.#drop(job, error);
    }
  }

  /** Also stops each running batch that nobody now waits for. */
  #drop(job: Job, error: unknown): void {
    job.dropped = true;
    job.reject(error);
    this.#queue.delete(job);
    for (const [items, controller] of this.#running)
      if (items.every((item) => item.job.dropped)) controller.abort();
  }
}
