import { RequestError } from "./errors.js";
import type { Replica } from "./replica.js";

/** Kinds of work that wait apart, so that long generations cannot keep batches out. */
export type Workload = "batch" | "generation";

/** The right to run one piece of work on a replica. */
export interface Seat {
  readonly replica: Replica;
  release(): void;
}

/** Work that a device fails under goes to another, but not for ever: it may be what makes them fail. */
export const MOST_ATTEMPTS = 3;

interface Waiter {
  readonly workload: Workload;
  resolve(seat: Seat): void;
  reject(error: unknown): void;
}

interface Load {
  readonly replica: Replica;
  readonly running: Record<Workload, number>;
  lastTurn: number;
}

function busyness({ running }: Load): number {
  return running.batch + running.generation;
}

/** Hands out the least busy replica, first come first served. */
export class Pool {
  readonly #loads: Load[];
  readonly #waiters = new Set<Waiter>();
  #turns = 0;

  /** `seats` is how much of each kind of work a replica takes at once. */
  constructor(
    readonly replicas: readonly Replica[],
    private readonly seats: Readonly<Record<Workload, number>>,
  ) {
    this.#loads = replicas.map((replica) => ({ replica, running: { batch: 0, generation: 0 }, lastTurn: 0 }));
    for (const replica of replicas) replica.on("change", () => this.#seatWaiters());
  }

  /** Waits while replicas are busy or reloading, and rejects if all have failed. */
  acquire(workload: Workload, signal?: AbortSignal): Promise<Seat> {
    let leave: () => void;
    return new Promise<Seat>((resolve, reject) => {
      const waiter = { workload, resolve, reject };
      leave = () => {
        this.#waiters.delete(waiter);
        reject(signal?.reason);
      };
      signal?.throwIfAborted();
      signal?.addEventListener("abort", leave);
      this.#waiters.add(waiter);
      this.#seatWaiters();
    }).finally(() => signal?.removeEventListener("abort", leave));
  }

  #seatWaiters(): void {
    const hopeless = this.replicas.every(({ state }) => state === "failed");
    for (const waiter of this.#waiters) {
      const load = this.#leastBusy(waiter.workload);
      if (load || hopeless) this.#waiters.delete(waiter);
      if (load) waiter.resolve(this.#seat(load, waiter.workload));
      else if (hopeless)
        waiter.reject(new RequestError("unavailable", `No device works. ${this.replicas[0].error}`));
    }
  }

  /** Equals take turns. */
  #leastBusy(workload: Workload): Load | undefined {
    return this.#loads
      .filter(({ replica, running }) => replica.state === "ready" && running[workload] < this.seats[workload])
      .sort((first, second) => busyness(first) - busyness(second) || first.lastTurn - second.lastTurn)[0];
  }

  #seat(load: Load, workload: Workload): Seat {
    load.running[workload]++;
    load.lastTurn = ++this.#turns;
    const release = (): void => {
      load.running[workload]--;
      this.#seatWaiters();
    };
    return { replica: load.replica, release };
  }
}
