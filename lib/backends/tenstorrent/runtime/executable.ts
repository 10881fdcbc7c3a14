// Runs a plan on a card in two messages. One has the small inputs and the run, and the other asks for the fault
// report and the small results.

import type { Plan } from "../../../compiler/kernel.js";
import type { TensorType } from "../../../ir/shape.js";
import { TenstileError } from "../../../support/errors.js";
import type { Executable, PlanUse } from "../../backend.js";
import type { BufferId, Driver, WorkerPlan } from "../driver/driver.js";
import { bytesIn, type Storage, storageOf } from "../storage.js";
import type { FaultReport } from "./faults.js";
import type { KeptPlans } from "./kept-plans.js";
import type { CardBuffer, CardMemory } from "./memory.js";
import type { Placement } from "./placement.js";
import { bytesToLastElement, isSmallResult, queueUpload } from "./small-tensors.js";
import { type Built, resultsOf, workerPlanOf } from "./worker-plan.js";

/** Each read makes the worker wait for the card once more. */
const MOST_READ_AHEAD = 4;

export interface Card {
  readonly driver: Driver;
  readonly memory: CardMemory;
  readonly plans: KeptPlans;
  readonly faults: FaultReport;
  /** The start of the buffers of the last run's small results. The next run may overwrite them. */
  readonly readAhead: Map<BufferId, Uint8Array>;
  readonly counts: { launches: number };
}

export class CardExecutable implements Executable<CardBuffer> {
  readonly #card: Card;
  readonly #plan: Plan;
  readonly #formats: readonly TensorType["format"][];
  readonly #use: PlanUse;
  readonly #workerPlan: WorkerPlan;
  readonly #dramBytes: number;
  readonly #results: readonly { readonly type: TensorType; readonly storage: Storage }[];
  readonly #smallResults: readonly { readonly index: number; readonly bytes: number }[];

  constructor(card: Card, plan: Plan, use: PlanUse, placement: Placement, kernels: readonly Built[]) {
    this.#card = card;
    this.#plan = plan;
    this.#formats = plan.slots.slice(0, plan.inputs).map(({ format }) => format);
    this.#use = use;
    this.#workerPlan = workerPlanOf(plan, placement, kernels);
    this.#dramBytes = placement.allocations
      .filter(({ memory }) => memory !== "l1")
      .reduce((sum, storage) => sum + bytesIn(storage), 0);
    this.#results = resultsOf(plan).map((slot) => ({
      type: plan.slots[slot],
      storage: storageOf(plan.slots[slot]),
    }));
    this.#smallResults = this.#results
      .flatMap(({ type, storage }, index) =>
        isSmallResult(type) ? { index, bytes: bytesToLastElement(storage) } : [],
      )
      .slice(0, MOST_READ_AHEAD);
  }

  async run(inputs: readonly CardBuffer[]): Promise<CardBuffer[]> {
    if (inputs.some(({ type }, slot) => type.format !== this.#formats[slot]))
      throw new TenstileError("INTERNAL", "A plan was made for inputs that are quantized otherwise");
    return this.#card.memory.withRoom(this.#dramBytes, "a computation's results", () =>
      this.#attempt(inputs),
    );
  }

  async #attempt(inputs: readonly CardBuffer[]): Promise<CardBuffer[]> {
    const { driver, memory, faults, counts } = this.#card;
    const unsent = new Set(inputs.filter((input) => input.unsent));
    const ids: (BufferId | undefined)[] = [];
    try {
      for (const input of unsent) input.id = queueUpload(driver, input.unsent as ArrayBuffer, input.type);
      for (const { storage } of this.#results) ids.push(memory.allocate(storage));
      await this.#launch(inputs, ids);
    } catch (error) {
      faults.clear();
      for (const input of unsent) {
        ids.push(input.id);
        input.id = undefined;
      }
      for (const id of ids) if (id !== undefined) driver.free(id);
      throw error;
    }
    counts.launches += this.#workerPlan.launches.length;
    for (const input of unsent) memory.hold(input).unsent = undefined;
    const results = this.#results.map(({ type }, index) => memory.adopt(ids[index], type)).reverse();
    return this.#plan.outputs.map((slot) => inputs[slot] ?? results.pop());
  }

  async #launch(inputs: readonly CardBuffer[], results: readonly (BufferId | undefined)[]): Promise<void> {
    const { driver, plans, faults, readAhead } = this.#card;
    const operands = [faults.id];
    for (const { id } of inputs) operands.push(id ?? faults.id);
    for (const id of results) operands.push(id ?? faults.id);
    readAhead.clear();
    if (this.#use === "repeatedly") plans.run(this.#workerPlan, operands);
    else plans.runOnce(this.#workerPlan, operands);

    const peeks = this.#smallResults.map(({ index, bytes }) => ({
      buffer: results[index] as BufferId,
      bytes,
    }));
    let answer: Uint8Array;
    try {
      answer = await driver.peek([faults.peek, ...peeks]);
    } catch (error) {
      plans.drop(this.#workerPlan);
      throw error;
    }
    faults.check(answer);
    let end = faults.peek.bytes;
    for (const { buffer, bytes } of peeks) {
      readAhead.set(buffer, answer.subarray(end, end + bytes));
      end += bytes;
    }
  }
}
