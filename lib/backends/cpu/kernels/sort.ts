import { type KernelOf, lastLength, writesOf } from "../../../compiler/kernel.js";
import { sizeOf } from "../../../ir/shape.js";
import { formatAccess } from "../listing.js";
import type { Stage } from "./stage.js";

/** Of an element that is sorted, and of one that a topK only has to pass over. */
const SORTING_COST = 150;
const SIEVING_COST = 15;
/** A topK orders about this many elements for each that it keeps. */
const CANDIDATES = 8;

export function lowerSort(kernel: KernelOf<"sort">): Stage[] {
  const { count, isDescending, results, operands } = kernel.anchor;
  const [[input], outputs] = [operands, writesOf(kernel)];
  const { shape } = input.view;
  const [rows, length] = [sizeOf(shape.slice(0, -1)), lastLength(input)];
  const stage: Stage = {
    cost: rows * (length * SIEVING_COST + Math.min(length, count * CANDIDATES) * SORTING_COST),
    encode(writer) {
      writer.kernel("sort", rows, length, count, Number(isDescending));
      writer.walk(input);
      for (const result of ["values", "indices"] as const) {
        const output = outputs[results.indexOf(result)];
        writer.add(...(output ? [1, output.slot] : [0]));
      }
    },
    list: () => [
      `sort ${formatAccess(input)}, ${isDescending ? "descending" : "ascending"}, first ${count}`,
      ...results.map((result, i) => `  store ${result} ${formatAccess(outputs[i])}`),
    ],
  };
  return [stage];
}
