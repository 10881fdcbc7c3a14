// Runs a plan on a card as one message: its allocations, then its launches.
import type { BufferId, Driver, KernelArguments, Launch, ProgramId } from "../../drivers/driver.js";
import { TenstileError } from "../../errors.js";
import { type Plan, readsOf, type Slot } from "../../schedule/kernel.js";
import type { Executable } from "../backend.js";
import type { SlotArguments } from "./arguments.js";
import type { FaultReport } from "./faults.js";
import type { CardBuffer, CardMemory } from "./memory.js";
import type { Placement } from "./placement.js";
import type { Lowered } from "./program.js";
import { bytesIn } from "./storage.js";

export interface Card {
  readonly driver: Driver;
  readonly memory: CardMemory;
  readonly faults: FaultReport;
  readonly counts: { launches: number };
}

export type Built = Pick<Lowered, "reader" | "writer" | "compute"> & { readonly program: ProgramId };

export class CardExecutable implements Executable<CardBuffer> {
  readonly #card: Card;
  readonly #plan: Plan;
  readonly #kernels: readonly Built[];
  readonly #placement: Placement;
  readonly #looksUp: boolean;

  constructor(card: Card, plan: Plan, placement: Placement, kernels: readonly Built[]) {
    this.#card = card;
    this.#plan = plan;
    this.#kernels = kernels;
    this.#placement = placement;
    this.#looksUp = plan.kernels.some((kernel) =>
      [kernel.output, ...readsOf(kernel)].some(({ lookup }) => lookup),
    );
  }

  async run(inputs: readonly CardBuffer[]): Promise<CardBuffer[]> {
    if (inputs.some(({ type }, slot) => type.isBfp8 !== this.#plan.slots[slot].isBfp8))
      throw new TenstileError("INTERNAL", "A plan was made for inputs that are packed otherwise");
    const bytes = this.#placement.allocations.reduce((sum, storage) => sum + bytesIn(storage), 0);
    return this.#card.memory.withRoom(bytes, "a computation's results", () => this.#attempt(inputs));
  }

  async #attempt(inputs: readonly CardBuffer[]): Promise<CardBuffer[]> {
    const { driver, memory, faults, counts } = this.#card;
    const { allocations, allocationOf } = this.#placement;
    const ids = allocations.map((storage) => memory.allocate(storage));
    const idOf = (slot: Slot): BufferId | undefined =>
      slot < inputs.length ? inputs[slot].id : ids[allocationOf.get(slot) as number];
    const unowned = new Set(ids);
    try {
      for (const kernel of this.#kernels) driver.launch(kernel.program, launchOf(kernel, idOf, faults.id));
      await (this.#looksUp ? faults.check() : driver.wait());
      counts.launches += this.#kernels.length;
      return this.#plan.outputs.map((slot) => {
        unowned.delete(idOf(slot));
        return slot < inputs.length ? inputs[slot] : memory.adopt(idOf(slot), this.#plan.slots[slot]);
      });
    } finally {
      for (const id of unowned) if (id !== undefined) driver.free(id);
    }
  }
}

function launchOf(kernel: Built, idOf: (slot: Slot) => BufferId | undefined, faults: BufferId): Launch {
  const { reader, writer, compute } = kernel;
  // Nothing is read from a buffer with no elements, so any address will do for it.
  const bind = ({ slots, common, perCore }: SlotArguments): KernelArguments => ({
    buffers: [faults, ...slots.map((slot) => idOf(slot) ?? faults)],
    common,
    perCore,
  });
  return {
    reader: bind(reader),
    writer: bind(writer),
    compute: compute && { buffers: [], common: compute.common, perCore: compute.perCore },
  };
}
