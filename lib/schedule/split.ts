// Cuts a plan into consecutive plans, for running them on different backends.
import { type Access, type Kernel, type Plan, readsOf, type Slot, slotsEndingAt } from "./kernel.js";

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
      ...new Set(own.flatMap((kernel) => [...readsOf(kernel), kernel.output].map(({ slot }) => slot))),
    ];
    const reads = touched.filter((slot) => existing.has(slot));
    const order = [...reads, ...touched.filter((slot) => !existing.has(slot))];
    const writes = [...new Set(own.map(({ output }) => output.slot))].filter((slot) => !ends.has(slot));
    for (const slot of writes) existing.add(slot);

    const numbers = new Map(order.map((slot, local) => [slot, local]));
    const local = (slot: Slot): Slot => numbers.get(slot) as Slot;
    const part: Plan = {
      slots: order.map((slot) => slots[slot]),
      inputs: reads.length,
      kernels: own.map((kernel) => renumber(kernel, local)),
      outputs: writes.map(local),
    };
    return { plan: part, reads, writes, ends: [...ends] };
  });
}

function renumber(kernel: Kernel, local: (slot: Slot) => Slot): Kernel {
  const copy = structuredClone(kernel);
  for (const access of new Set<Access>([copy.output, ...readsOf(copy)]))
    Object.assign(access, { slot: local(access.slot) });
  return copy;
}
