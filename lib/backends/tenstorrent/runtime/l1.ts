// Chooses the temporaries of a plan that stay in the cores' L1. Its buffers there last as long as the plan runs, so
// each is shared by temporaries that take turns in it.
import { type Plan, readsOf, type Slot, writesOf } from "../../../compiler/kernel.js";
import { bytesIn, type Storage, storageOf } from "../storage.js";

/** The worker allocates each of them for every run. */
const MOST_BUFFERS = 16;

export interface SharedBuffer {
  /** That of its largest temporary. */
  readonly storage: Storage;
  readonly slots: readonly Slot[];
}

interface Temporary {
  readonly slot: Slot;
  readonly storage: Storage;
  /** The first and last of the kernels that touch it. */
  readonly first: number;
  readonly last: number;
  /** What it takes of each core, and roughly the traffic that it spares DRAM. */
  readonly room: number;
  readonly spared: number;
}

export function roomInCore({ pageBytes, pages }: Storage, banks: number): number {
  return Math.ceil(pages / banks) * pageBytes;
}

/** Takes the buffer that spares most traffic for its size, for as long as one fits in what is left of `room`. */
export function shareL1(plan: Plan, room: number, banks: number): SharedBuffer[] {
  const buffers: SharedBuffer[] = [];
  let waiting = temporariesOf(plan, banks).sort((a, b) => b.spared - a.spared);
  for (let left = room; buffers.length < MOST_BUFFERS; ) {
    waiting = waiting.filter((temporary) => temporary.room <= left);
    const sizes = new Map(waiting.map((each) => [`${each.storage.pageBytes} ${each.room}`, each]));
    const choices = [...sizes.values()].map((size) => takingTurns(size, waiting, plan.kernels.length));
    if (choices.length === 0) break;
    const best = choices.reduce((best, choice) => (worthOf(choice) > worthOf(best) ? choice : best));
    const largest = largestOf(best);
    buffers.push({ storage: { ...largest.storage, memory: "l1" }, slots: best.map(({ slot }) => slot) });
    left -= largest.room;
    waiting = waiting.filter((temporary) => !best.includes(temporary));
  }
  return buffers;
}

/** A custom kernel counts on DRAM, and so does a reader of quantized pages. */
function temporariesOf({ slots, inputs, kernels, outputs }: Plan, banks: number): Temporary[] {
  const barred = new Set(outputs);
  const touches = slots.map((): number[] => []);
  for (const [index, kernel] of kernels.entries()) {
    for (const { slot } of [...readsOf(kernel), ...writesOf(kernel)]) {
      touches[slot].push(index);
      if (kernel.anchor?.op === "custom") barred.add(slot);
    }
  }
  return touches.flatMap((at, slot) => {
    if (slot < inputs || barred.has(slot) || slots[slot].format || at.length === 0) return [];
    const storage = storageOf(slots[slot]);
    const [room, spared] = [roomInCore(storage, banks), at.length * bytesIn(storage)];
    return room > 0 ? [{ slot, storage, first: at[0], last: at[at.length - 1], room, spared }] : [];
  });
}

/** Those that a buffer of this one's size can hold, one after another. */
function takingTurns(size: Temporary, temporaries: readonly Temporary[], kernels: number): Temporary[] {
  const busy = new Uint8Array(kernels);
  const chosen: Temporary[] = [];
  for (const temporary of temporaries) {
    const { storage, room, first, last } = temporary;
    if (storage.pageBytes !== size.storage.pageBytes || room > size.room) continue;
    if (busy.subarray(first, last + 1).includes(1)) continue;
    busy.fill(1, first, last + 1);
    chosen.push(temporary);
  }
  return chosen;
}

function largestOf(temporaries: readonly Temporary[]): Temporary {
  return temporaries.reduce((most, each) => (each.storage.pages > most.storage.pages ? each : most));
}

function worthOf(temporaries: readonly Temporary[]): number {
  return temporaries.reduce((sum, { spared }) => sum + spared, 0) / largestOf(temporaries).room;
}
