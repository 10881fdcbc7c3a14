// Cuts a plan into consecutive plans, for running them on different backends.
import {
  changeAccesses,
  type Kernel,
  type Plan,
  readsOf,
  type Slot,
  slotsEndingAt,
  writesOf,
} from "../kernel.js";

export interface Part {
  readonly plan: Plan;
  /** The slots of the whole plan that are this part's inputs, and its outputs. */
  readonly reads: readonly Slot[];
  readonly writes: readonly Slot[];
  /** The whole plan's temporaries that no later part needs. */
  readonly ends: readonly Slot[];
}

/** Starts a new part wherever `side` changes. */
export function splitPlan(plan: Plan, side: (kernel: Kernel) => boolean): Part[] {
  const { kernels, slots } = plan;
  const sides = kernels.map(side);
  const starts = [...kernels.keys()].filter((i) => sides[i] !== sides[i - 1]);
  const endings = slotsEndingAt(plan);
  const existing = new Set(Array(plan.inputs).keys());

  return starts.map((start, number) => {
    const own = kernels.slice(start, starts[number + 1]);
    const ends = new Set(endings.slice(start, starts[number + 1]).flat());
    const touched = [
      ...new Set(own.flatMap((kernel) => [...readsOf(kernel), ...writesOf(kernel)].map(({ slot }) => slot))),
    ];
    const reads = touched.filter((slot) => existing.has(slot));
    const order = [...reads, ...touched.filter((slot) => !existing.has(slot))];
    const writes = [...new Set(own.flatMap(writesOf).map(({ slot }) => slot))].filter(
      (slot) => !ends.has(slot),
    );
    for (const slot of writes) existing.add(slot);

    const numbers = new Map(order.map((slot, local) => [slot, local]));
    const local = (slot: Slot): Slot => numbers.get(slot) as Slot;
    const part: Plan = {
      slots: order.map((slot) => slots[slot]),
      inputs: reads.length,
      kernels: own.map((kernel) =>
        changeAccesses(kernel, (access) => ({ ...access, slot: local(access.slot) })),
      ),
      outputs: writes.map(local),
    };
    return { plan: part, reads, writes, ends: [...ends] };
  });
}
