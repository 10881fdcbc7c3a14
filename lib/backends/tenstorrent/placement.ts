// Gives a plan's slots their buffers. All are allocated before the first launch, so temporaries take turns.
import { type Plan, type Slot, slotsEndingAt } from "../../schedule/kernel.js";
import { type Storage, storageOf } from "./storage.js";

export interface Placement {
  /** What a run allocates. */
  readonly allocations: readonly Storage[];
  /** The allocation of each slot that is not an input. */
  readonly allocationOf: ReadonlyMap<Slot, number>;
}

export function placeSlots(plan: Plan): Placement {
  const allocations: Storage[] = [];
  const allocationOf = new Map<Slot, number>();
  /** Allocations whose temporaries have ended, by page size and number of pages. */
  const idle = new Map<string, number[]>();
  const idleLike = ({ pageBytes, pages }: Storage): number[] => {
    const size = `${pageBytes} ${pages}`;
    if (!idle.has(size)) idle.set(size, []);
    return idle.get(size) as number[];
  };
  const place = (slot: Slot): number => {
    const storage = storageOf(plan.slots[slot]);
    const allocation = allocationOf.get(slot) ?? idleLike(storage).pop() ?? allocations.push(storage) - 1;
    allocationOf.set(slot, allocation);
    return allocation;
  };

  for (const [index, ending] of slotsEndingAt(plan).entries()) {
    const { slot } = plan.kernels[index].output;
    if (slot >= plan.inputs) place(slot);
    for (const allocation of ending.map(place)) idleLike(allocations[allocation]).push(allocation);
  }
  // An output with no elements has no kernel.
  for (const slot of plan.outputs) if (slot >= plan.inputs) place(slot);
  return { allocations, allocationOf };
}
