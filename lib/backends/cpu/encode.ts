// A plan as the numbers that the addon takes.
import type { Plan, Slot } from "../../compiler/kernel.js";
import { bytesOf, sizeOf, type TensorType } from "../../ir/shape.js";
import { lowerKernel } from "./kernels/index.js";
import { storedBytesOf } from "./panels.js";
import { type PackedFlag, Writer } from "./writer.js";

const TEMPORARY = -1;
const REPACKING_COST = 4;

export interface EncodedPlan {
  readonly words: Float64Array;
  /** The slots whose buffers follow the inputs' in a call: the outputs that are not inputs. */
  readonly fresh: readonly Slot[];
  /** For each matmul and convolution, the word to set to 1 while its weights are packed. */
  readonly packedFlags: readonly PackedFlag[];
  /** Roughly how long it takes on one thread, in the units of the target's costs. */
  readonly cost: number;
}

export function encodePlan(plan: Plan): EncodedPlan {
  const slots = [...plan.slots];
  // Each kernel is written as soon as it is lowered, so that a long plan never holds them all.
  const writer = new Writer();
  let cost = 0;
  for (const kernel of plan.kernels) {
    for (const stage of lowerKernel(kernel, (type) => slots.push(type) - 1)) {
      stage.encode(writer);
      cost += stage.cost;
    }
  }

  const fresh = plan.outputs.filter((slot) => slot >= plan.inputs);
  const buffers = slots.map((_, slot) => (slot < plan.inputs ? slot : TEMPORARY));
  for (const [place, slot] of fresh.entries()) buffers[slot] = plan.inputs + place;
  const header = [slots.length];
  for (const [slot, type] of slots.entries()) header.push(storedBytesOf(type), buffers[slot]);

  const words = new Float64Array(header.length + writer.words.length);
  words.set(header);
  words.set(writer.words, header.length);
  const packedFlags = writer.packedFlags.map(({ slot, word }) => ({ slot, word: header.length + word }));
  return { words, fresh, packedFlags, cost };
}

/** A plan that packs its one buffer, or undoes that. */
export function encodeRepacking(type: TensorType, isUndoing: boolean): EncodedPlan {
  const [columns, depth] = [type.shape[0], sizeOf(type.shape.slice(1))];
  const slots = [1, bytesOf(type), 0];
  const kernel = new Writer().kernel("pack", 0, depth, columns, Number(isUndoing)).words;
  return {
    words: Float64Array.of(...slots, ...kernel),
    fresh: [],
    packedFlags: [],
    cost: sizeOf(type.shape) * REPACKING_COST,
  };
}
