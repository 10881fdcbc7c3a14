// Gives a plan's slots their buffers. All are allocated before the first launch, so temporaries take turns.
import { type Plan, type Slot, slotsEndingAt, writesOf } from "../../../compiler/kernel.js";
import type { TensorType } from "../../../ir/shape.js";
import { type Storage, storageOf } from "../storage.js";
import type { SharedBuffer } from "./l1.js";

export interface Placement {
  /** What a run allocates. */
  readonly allocations: readonly Storage[];
  /** The allocation of each slot that is not an input. */
  readonly allocationOf: ReadonlyMap<Slot, number>;
  /** That of each kernel's workspace, if it has one. */
  readonly workspaces: readonly (number | undefined)[];
}

/** The slots that `inL1` does not hold are placed in DRAM. */
export function placeSlots(
  plan: Plan,
  workspaceTypes: readonly (TensorType | undefined)[] = [],
  inL1: readonly SharedBuffer[] = [],
): Placement {
  const allocations = inL1.map(({ storage }) => storage);
  const allocationOf = new Map(
    inL1.flatMap(({ slots }, index) => slots.map((slot) => [slot, index] as const)),
  );
  /** Allocations whose temporaries have ended, by page size and number of pages. */
  const idle = new Map<string, number[]>();
  const idleLike = ({ pageBytes, pages }: Storage): number[] => {
    const size = `${pageBytes} ${pages}`;
    if (!idle.has(size)) idle.set(size, []);
    return idle.get(size) as number[];
  };
  const take = (type: TensorType): number => {
    const storage = storageOf(type);
    return idleLike(storage).pop() ?? allocations.push(storage) - 1;
  };
  const release = (allocation: number): number => idleLike(allocations[allocation]).push(allocation);
  const place = (slot: Slot): number => {
    const allocation = allocationOf.get(slot) ?? take(plan.slots[slot]);
    allocationOf.set(slot, allocation);
    return allocation;
  };

  const workspaces = slotsEndingAt(plan).map((ending, index) => {
    for (const { slot } of writesOf(plan.kernels[index])) if (slot >= plan.inputs) place(slot);
    const workspace = workspaceTypes[index] && take(workspaceTypes[index]);
    if (workspace !== undefined) release(workspace);
    for (const allocation of ending.map(place)) if (allocation >= inL1.length) release(allocation);
    return workspace;
  });
  // An output with no elements has no kernel.
  for (const slot of plan.outputs) if (slot >= plan.inputs) place(slot);
  return { allocations, allocationOf, workspaces };
}
