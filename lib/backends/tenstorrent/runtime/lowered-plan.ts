// Lowers a whole plan. A kernel's arguments say where each of its buffers lies, so placing them comes first.
import { changeAccesses, type Kernel, type Plan } from "../../../compiler/kernel.js";
import { copyKernel, wholeBuffer } from "../../../compiler/schedule/build-kernel.js";
import { lower } from "../lower/index.js";
import { bytesOfBuffers, type Context, L1_FOR_TENSORS, type Lowered } from "../lower/program.js";
import { type PlacedType, storageOf } from "../storage.js";
import { roomInCore, shareL1 } from "./l1.js";
import { type Placement, placeSlots } from "./placement.js";

export interface PlacedLaunch {
  /** The kernel of the plan that it belongs to. */
  readonly kernel: Kernel;
  readonly lowered: Lowered;
  /** The allocation that is its workspace. */
  readonly workspace?: number;
}

export interface LoweredPlan {
  readonly launches: readonly PlacedLaunch[];
  readonly placement: Placement;
}

export function lowerPlan(given: Plan, context: Context, room = L1_FOR_TENSORS): LoweredPlan {
  const { l1Bytes, l1Banks } = context.info;
  const { plan, origins } = withPagesInRows(given);
  const shared = shareL1(plan, room, l1Banks);
  const inL1 = new Set(shared.flatMap(({ slots }) => slots));
  const placed = (kernel: Kernel): Kernel =>
    changeAccesses(kernel, (access) => {
      const buffer: PlacedType = { ...access.buffer, memory: "l1" };
      return inL1.has(access.slot) ? { ...access, buffer } : access;
    });
  const ofKernels = plan.kernels.map((kernel) => lower(inL1.size > 0 ? placed(kernel) : kernel, context));

  // A custom kernel's circular buffers, for one, may reach into the tensors' part of L1.
  const taken = shared.reduce((sum, { storage }) => sum + roomInCore(storage, l1Banks), 0);
  const free = ofKernels
    .flat()
    .reduce((least, { program }) => Math.min(least, l1Bytes - bytesOfBuffers(program.circularBuffers)), room);
  if (taken > Math.max(free, 0)) return lowerPlan(given, context, free);

  const placement = placeSlots(
    plan,
    ofKernels.map(([{ workspace }]) => workspace),
    shared,
  );
  const launches = ofKernels.flatMap((ofKernel, index) =>
    ofKernel.map((lowered) => ({ kernel: origins[index], lowered, workspace: placement.workspaces[index] })),
  );
  return { launches, placement };
}

/** A custom kernel finds its pages row by row, so it is given a copy of a matrix that has them by columns. */
function withPagesInRows(given: Plan): { plan: Plan; origins: Kernel[] } {
  const slots = [...given.slots];
  const expanded = given.kernels.map((kernel) => {
    if (kernel.anchor?.op !== "custom") return [kernel];
    const copies: Kernel[] = [];
    const changed = changeAccesses(kernel, (access) => {
      if (storageOf(access.buffer).pagesDown === 0) return access;
      const buffer: PlacedType = { ...access.buffer, isByRows: true };
      const slot = slots.push(buffer) - 1;
      copies.push(copyKernel(wholeBuffer(access.slot, access.buffer), wholeBuffer(slot, buffer)));
      return { ...access, slot, buffer };
    });
    return [...copies, changed];
  });
  const origins = expanded.flatMap((kernels, index) => kernels.map(() => given.kernels[index]));
  return { plan: { ...given, slots, kernels: expanded.flat() }, origins };
}
