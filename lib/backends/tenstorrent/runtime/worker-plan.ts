// A plan as the worker takes it, where each buffer is a place in a table.

import type { Plan, Slot } from "../../../compiler/kernel.js";
import { TenstileError } from "../../../support/errors.js";
import type { KernelArguments, Launch, ProgramId, WorkerPlan } from "../driver/driver.js";
import type { SlotArguments } from "../lower/arguments.js";
import { type Lowered, WORKSPACE } from "../lower/program.js";
import type { Placement } from "./placement.js";

export type Built = Pick<Lowered, "reader" | "writer" | "compute" | "custom"> & {
  readonly program: ProgramId;
  /** The allocation that is its workspace. */
  readonly workspace?: number;
};

const FAULT_REPORT = 0;

/** The slots that a run gives new buffers. */
export function resultsOf({ inputs, outputs }: Plan): Slot[] {
  return outputs.filter((slot) => slot >= inputs);
}

/**
 * Its operands are the fault report, the inputs, and then the results. Nothing is read from a buffer with no
 * elements, so the fault report stands in for those.
 */
export function workerPlanOf(plan: Plan, placement: Placement, kernels: readonly Built[]): WorkerPlan {
  const { allocations, allocationOf } = placement;
  const results = resultsOf(plan).map((slot) => allocationOf.get(slot) as number);
  if (results.some((allocation) => allocations[allocation].memory === "l1"))
    throw new TenstileError("INTERNAL", "A plan's output was placed in L1");
  const firstResult = 1 + plan.inputs;
  const places = new Map(results.map((allocation, index) => [allocation, firstResult + index]));
  const temporaries = [...allocations.keys()].filter((at) => !places.has(at) && allocations[at].pages > 0);
  const operands = firstResult + results.length;
  for (const [index, allocation] of temporaries.entries()) places.set(allocation, operands + index);

  const launches = kernels.map((kernel) => {
    const placeOf = (slot: Slot): number => {
      if (slot !== WORKSPACE && slot < plan.inputs) return 1 + slot;
      return (
        places.get((slot === WORKSPACE ? kernel.workspace : allocationOf.get(slot)) as number) ?? FAULT_REPORT
      );
    };
    return [kernel.program, launchOf(kernel, placeOf)] as const;
  });
  return { operands, temporaries: temporaries.map((allocation) => allocations[allocation]), launches };
}

function launchOf({ reader, writer, compute, custom }: Built, placeOf: (slot: Slot) => number): Launch {
  const bind = ({ slots, common, perCore, slotsAt }: SlotArguments): KernelArguments => {
    const bound = slotsAt ? perCore.slice() : perCore;
    for (const at of slotsAt ?? []) bound[at] = placeOf(perCore[at]);
    return { buffers: [FAULT_REPORT, ...slots.map(placeOf)], common, perCore: bound, addressesAt: slotsAt };
  };
  return {
    reader: bind(reader),
    writer: bind(writer),
    compute: compute && { ...bind(compute), buffers: [] },
    name: custom?.name,
    outputs: custom?.outputs.map(placeOf),
  };
}
