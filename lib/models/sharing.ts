// How models share a device. It runs plans in the order that they come, and an encoder's pass is several plans, so
// each of them would wait for a step of every generation.
import type { Device } from "../index.js";
import { Turns } from "../turns.js";

/** A pass waits for one step at most, and a step only for the passes that had begun by its turn. */
class Sharing {
  readonly #steps = new Turns();
  readonly #passes = new Set<Promise<unknown>>();

  pass<Result>(run: () => Promise<Result>): Promise<Result> {
    const pass = run();
    this.#passes.add(pass);
    return pass.finally(() => this.#passes.delete(pass));
  }

  step<Result>(run: () => Promise<Result>): Promise<Result> {
    return this.#steps.take(() => Promise.allSettled(this.#passes).then(run));
  }
}

const byDevice = new WeakMap<Device, Sharing>();

export function sharingOf(device: Device): Sharing {
  const sharing = byDevice.get(device) ?? new Sharing();
  byDevice.set(device, sharing);
  return sharing;
}
