// Ops that join, repeat or mask elements. Their results are no views.

import { checkShape } from "../../ir/arguments.js";
import { formatShape, sameShape, sizeOf } from "../../ir/shape.js";
import { expected, TenstileError } from "../../support/errors.js";
import { arange } from "../create.js";
import { broadcastTo, greaterEqual, lessEqual, reshape, where } from "../functions.js";
import { concat } from "../movement.js";
import { checkTensor, type Tensor } from "../tensor.js";
import { unsqueeze } from "./axes.js";
import { composite, copyOf, withMethod } from "./define.js";

/** Joins tensors of one shape along a new axis, which is 0 by default. */
export const stack = withMethod(
  composite("stack", (tensors: readonly Tensor[], axis?: number): Tensor => {
    if (!Array.isArray(tensors) || tensors.length === 0)
      throw expected("stack", "an array of tensors", tensors);
    const shapes = Array.from(tensors, (x) => checkTensor("stack", x).shape);
    const misfit = shapes.find((shape) => !sameShape(shape, shapes[0]));
    if (misfit) {
      const pair = `${formatShape(shapes[0])} and ${formatShape(misfit)}`;
      throw new TenstileError("INVALID_SHAPE", `stack: shapes ${pair} differ`);
    }
    const layers = tensors.map((x) => unsqueeze(x, axis ?? 0));
    return concat(layers, axis ?? 0);
  }),
  (x: Tensor, others: Tensor | readonly Tensor[], ...rest: [axis?: number]): Tensor =>
    stack([x, others].flat(), ...rest),
);

/** NumPy's `tile`: repeats the whole of `x`, so many times along each of the last axes. */
export const tile = composite("tile", (x: Tensor, repeats: number | readonly number[]): Tensor => {
  const given = checkShape("tile", typeof repeats === "number" ? [repeats] : repeats);
  const rank = Math.max(checkTensor("tile", x).shape.length, given.length);
  const [shape, counts] = [x.shape, given].map((lengths) => [
    ...new Array<number>(rank - lengths.length).fill(1),
    ...lengths,
  ]);
  return copyOf(counts.reduceRight(repeated, reshape(x, shape)));
});

/** One axis at a time, since all at once would need twice the rank. */
function repeated(x: Tensor, count: number, axis: number): Tensor {
  if (count === 1) return x;
  const shape = checkShape("tile", x.shape.with(axis, x.shape[axis] * count));
  const [outer, inner] = [sizeOf(x.shape.slice(0, axis)), sizeOf(x.shape.slice(axis))];
  // If a copy is needed it is of a vector, which a card does not pad.
  const runs = reshape(reshape(x, [outer * inner]), [outer, 1, inner]);
  return reshape(broadcastTo(runs, [outer, count, inner]), shape);
}

const triangle =
  (name: string, keeps: typeof lessEqual) =>
  (x: Tensor, diagonal?: number): Tensor => {
    const { shape, device } = checkTensor(name, x);
    if (shape.length === 0) throw expected(name, "a shape of at least one axis", shape, "INVALID_SHAPE");
    if (!Number.isInteger(diagonal ?? 0)) throw expected(name, "a whole number for the diagonal", diagonal);
    // As in NumPy, a vector is each row of a square.
    const matrices = shape.length === 1 ? broadcastTo(x, [shape[0], shape[0]]) : x;
    if (sizeOf(shape) === 0) return copyOf(matrices);

    const [rows, columns] = matrices.shape.slice(-2);
    const first = Math.min(Math.max(diagonal ?? 0, -rows), columns);
    const options = { dtype: "i32", device } as const;
    const edges = reshape(arange(first, first + rows, options), [rows, 1]);
    // `false` is a zero that changes no dtype.
    return where(keeps(arange(columns, options), edges), x, false);
  };

/** Zeros above a diagonal of the last two axes. The main one, 0, is the default, and 1 is the next above it. */
export const tril = composite("tril", triangle("tril", lessEqual));
/** Zeros below a diagonal of the last two axes. The main one, 0, is the default, and 1 is the next above it. */
export const triu = composite("triu", triangle("triu", greaterEqual));
