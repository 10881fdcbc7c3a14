// Which plans the worker has. One that it has lost is sent again at its next run.

import { LRUCache } from "lru-cache";
import type { BufferId, Driver, PlanId, WorkerPlan } from "../driver/driver.js";

/** Garbage may be collected late, and a large model's plan is a megabyte. */
const MOST_KEPT = 128;

export class KeptPlans {
  readonly #driver: Driver;
  readonly #ids = new WeakMap<WorkerPlan, PlanId>();
  readonly #kept: LRUCache<PlanId, true>;
  readonly #dropped = new FinalizationRegistry<PlanId>((id) => this.#kept.delete(id));

  constructor(driver: Driver) {
    this.#driver = driver;
    this.#kept = new LRUCache({ max: MOST_KEPT, dispose: (_, id) => driver.dropPlan(id) });
  }

  /** Queues a run. The worker keeps the plan for as long as this object of it lives. */
  run(plan: WorkerPlan, operands: readonly BufferId[]): void {
    const known = this.#ids.get(plan);
    this.#driver.runPlan(known !== undefined && this.#kept.get(known) ? known : this.#keep(plan), operands);
  }

  runOnce(plan: WorkerPlan, operands: readonly BufferId[]): void {
    const id = this.#driver.keepPlan(plan);
    this.#driver.runPlan(id, operands);
    this.#driver.dropPlan(id);
  }

  drop(plan: WorkerPlan): void {
    const id = this.#ids.get(plan);
    if (id !== undefined) this.#kept.delete(id);
  }

  #keep(plan: WorkerPlan): PlanId {
    const id = this.#driver.keepPlan(plan);
    this.#ids.set(plan, id);
    this.#kept.set(id, true);
    this.#dropped.unregister(plan);
    this.#dropped.register(plan, id, plan);
    return id;
  }
}
