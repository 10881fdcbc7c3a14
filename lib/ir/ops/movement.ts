// The ops that read or write at indices, or write a part of a tensor. They become loads and stores of other kernels.
import { TenstileError } from "../../support/errors.js";
import type { Element } from "../dtype.js";
import { broadcast, pick } from "../reference/arrays.js";
import { uniformMeaning } from "../reference/elementwise.js";
import { broadcastsTo, type Shape, sameShape, type TensorType } from "../shape.js";
import {
  contiguousView,
  formatView,
  gatherViews,
  isBroadcast,
  liesInside,
  positionsOf,
  type View,
} from "../view.js";
import type { Applied, OpDefinition, Values } from "./definition.js";

/** `(source, indices)`: the indices' axes take the place of `axis`. */
export interface Gather {
  readonly op: "gather";
  readonly axis: number;
}

/** `(base, value, indices?)`: the base, with `value` in `view`, or in what gathering from `view` would read. */
export interface Update {
  readonly op: "update";
  readonly view: View;
  readonly axis?: number;
  /** Equal indices may have different values, of which the last stays. */
  readonly mayClash?: boolean;
  /** It adds to what is at the indices. Only the CPU does, in i64, f64 or c128. */
  readonly accumulates?: boolean;
}

/** `(values, indices)`, `[outer, n, inner]` and `[n]`: each value becomes the sum of those with an equal index. */
export interface SumRepeats {
  readonly op: "sumRepeats";
  readonly length: number;
}

export function gatheredShape(source: Shape, axis: number, indices: Shape): Shape {
  return source.toSpliced(axis, 1, ...indices);
}

/** The shape of what an update writes. */
export function writtenShape({ view, axis, inputs }: Applied<Update>): Shape {
  return axis === undefined ? view.shape : gatheredShape(view.shape, axis, inputs[2].shape);
}

export const gather = {
  arity: () => 2,
  *rules({ axis, dtype, shape, inputs: [source, indices] }) {
    yield [source.dtype === dtype, "the dtype must be the first input's"];
    yield indexRule(indices);
    yield [
      sameShape(gatheredShape(source.shape, axis, indices.shape), shape),
      "the shape must be the gather's",
    ];
  },
  attributes: ({ axis }) => [`axis ${axis}`],
  reference: ({ axis, inputs }, [source, indices]) =>
    pick(source, gatheredPositions(contiguousView(inputs[0].shape), axis, indices, inputs[1].shape)),
  mayFail: () => true,
} satisfies OpDefinition<Gather>;

export const update = {
  arity: ({ axis }) => (axis === undefined ? 2 : 3),
  *rules(node) {
    const { view, dtype, shape } = node;
    const [base, value, indices] = node.inputs;
    const isOfBase = sameShape(base.shape, shape) && base.dtype === dtype && value.dtype === dtype;
    yield [isOfBase, "the type must be the base's"];
    yield [liesInside(view, shape) && !isBroadcast(view), "the view must lie inside its base, once"];
    if (indices) yield indexRule(indices);
    yield [broadcastsTo(value.shape, writtenShape(node)), "the value must broadcast to the view"];
  },
  attributes: ({ view, axis, accumulates }) => [
    formatView(view),
    ...(axis === undefined ? [] : [`axis ${axis}`]),
    ...(accumulates ? ["adding"] : []),
  ],
  reference(node, [base, given, indices]) {
    const { view, axis, inputs } = node;
    const result = base.slice();
    const value = broadcast(given, inputs[1].shape, writtenShape(node));
    const positions =
      axis === undefined ? positionsOf(view) : gatheredPositions(view, axis, indices, inputs[2].shape);
    const add = node.accumulates ? uniformMeaning("add", node.dtype) : undefined;
    for (const [i, position] of positions.entries())
      result[position] = add?.(result[position], value[i]) ?? value[i];
    return result;
  },
  mayFail: ({ axis }) => axis !== undefined,
} satisfies OpDefinition<Update>;

/** The pass `settleRepeats` spells it in other ops, in the way that suits the target. */
export const sumRepeats = {
  arity: () => 2,
  *rules({ dtype, shape, inputs: [values, indices] }) {
    yield [values.dtype === dtype, "the dtype must be the first input's"];
    yield indexRule(indices);
    const fits = sameShape(values.shape, shape) && shape.length === 3 && sameShape(indices.shape, [shape[1]]);
    yield [fits, "the indices must run along the middle of three axes"];
  },
  attributes: ({ length }) => [`length ${length}`],
  reference({ dtype, shape, length, inputs }, [values, indices]) {
    const positions = gatheredPositions(contiguousView(shape.with(1, length)), 1, indices, inputs[1].shape);
    const add = uniformMeaning("add", dtype);
    const sums = new Map<number, Element>();
    for (const [i, position] of positions.entries()) {
      const sum = sums.get(position);
      sums.set(position, sum === undefined ? values[i] : add(sum, values[i]));
    }
    return positions.map((position) => sums.get(position) as Element);
  },
} satisfies OpDefinition<SumRepeats>;

function indexRule({ dtype }: TensorType): [boolean, string] {
  return [dtype === "i32" || dtype === "i64", "the indices must be i32 or i64"];
}

function gatheredPositions(source: View, axis: number, indices: Values, indexShape: Shape): number[] {
  const length = source.shape[axis];
  const views = gatherViews(source, axis, contiguousView(indexShape));
  const chosen = pick(indices.map(Number), positionsOf(views.indices));
  return positionsOf(views.source).map((position, i) => {
    if (chosen[i] < -length || chosen[i] >= length) {
      throw new TenstileError("OUT_OF_RANGE", `gather: index ${chosen[i]} is outside an axis of ${length}`);
    }
    return position + ((chosen[i] + length) % length) * source.strides[axis];
  });
}
