// How models share a device. It runs plans in the order that they come, and an encoder's batch is several plans, so
// each of them would wait for a step of every generation.

import pLimit from "p-limit";
import type { Device } from "../index.js";

/** A batch waits for one step at most, and a step only for the batches that had begun by its turn. */
class Sharing {
  readonly #steps = pLimit(1);
  readonly #batches = new Set<Promise<unknown>>();

  batch<Result>(run: () => Promise<Result>): Promise<Result> {
    const batch = run();
    this.#batches.add(batch);
    return batch.finally(() => this.#batches.delete(batch));
  }

  step<Result>(run: () => Promise<Result>): Promise<Result> {
    return this.#steps(() => Promise.allSettled(this.#batches).then(run));
  }

  /** Waits for a step's turn, which lasts until the function that it gives is called. */
  beginStep(): Promise<() => void> {
    return new Promise((begin) => this.step(() => new Promise<void>(begin)));
  }
}

const byDevice = new WeakMap<Device, Sharing>();

export function sharingOf(device: Device): Sharing {
  const sharing = byDevice.get(device) ?? new Sharing();
  byDevice.set(device, sharing);
  return sharing;
}
