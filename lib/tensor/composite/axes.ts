// Views that add, drop, reverse or cut axes.

import { checkAxes, checkAxis } from "../../ir/arguments.js";
import { formatShape } from "../../ir/shape.js";
import { expected } from "../../support/errors.js";
import type { Axes } from "../reductions.js";
import { checkTensor, type Tensor } from "../tensor.js";
import { type Range, reshape, slice } from "../views.js";
import { composite } from "./define.js";

/** Drops axes of length 1: those given, or else all. */
export const squeeze = composite("squeeze", (x: Tensor, axes?: Axes): Tensor => {
  const { shape } = checkTensor("squeeze", x);
  const dropped = checkAxes("squeeze", axes ?? [...shape.keys()].filter((axis) => shape[axis] === 1), shape);
  if (dropped.some((axis) => shape[axis] !== 1))
    throw expected("squeeze", `axes of length 1 in shape ${formatShape(shape)}`, axes, "INVALID_SHAPE");
  const kept = shape.filter((_, axis) => !dropped.includes(axis));
  return reshape(x, kept);
});

/** Adds an axis of length 1, which is `axis` of the result. */
export const unsqueeze = composite("unsqueeze", (x: Tensor, axis: number): Tensor => {
  const { shape } = checkTensor("unsqueeze", x);
  const rank = shape.length + 1;
  if (!Number.isInteger(axis) || axis < -rank || axis >= rank) {
    const wanted = `a new axis from ${-rank} to ${rank - 1} for shape ${formatShape(shape)}`;
    throw expected("unsqueeze", wanted, axis, "INVALID_SHAPE");
  }
  return reshape(x, shape.toSpliced((axis + rank) % rank, 0, 1));
});

/** Reverses the axes given, or else all. */
export const flip = composite("flip", (x: Tensor, axes?: Axes): Tensor => {
  const all = [...checkTensor("flip", x).shape.keys()];
  const flipped = checkAxes("flip", axes ?? all, x.shape);
  return slice(x, ...all.map((axis): Range => [null, null, flipped.includes(axis) ? -1 : 1]));
});

/** Each part is an object on JavaScript's heap, and V8 ends the process when that is full. */
const MOST_PARTS = 2 ** 18;

/** NumPy's `split`: into a number of equal parts, or at each of some positions. `axis` is 0 by default. */
export const split = composite(
  "split",
  (x: Tensor, sections: number | readonly number[], axis?: number): Tensor[] => {
    const along = checkAxis("split", axis ?? 0, checkTensor("split", x).shape);
    const length = x.shape[along];
    const count = Array.isArray(sections) ? sections.length + 1 : sections;
    if (typeof count === "number" && count > MOST_PARTS)
      throw expected("split", `at most ${MOST_PARTS} parts`, count, "OUT_OF_RANGE");
    const cuts = cutsOf(sections, length);
    if (!cuts) {
      const wanted = `positions, or a number of parts that divides axis ${along} of ${formatShape(x.shape)}`;
      throw expected("split", wanted, sections, "INVALID_SHAPE");
    }
    const before = new Array<Range>(along).fill(null);
    return [0, ...cuts].map((start, i) => slice(x, ...before, [start, cuts[i]]));
  },
);

function cutsOf(sections: number | readonly number[], length: number): readonly number[] | undefined {
  if (typeof sections !== "number")
    return Array.isArray(sections) && Array.from(sections).every(Number.isSafeInteger) ? sections : undefined;
  if (!Number.isInteger(sections) || sections < 1 || length % sections !== 0) return undefined;
  return Array.from({ length: sections - 1 }, (_, i) => (i + 1) * (length / sections));
}
