// Scatters whose indices may repeat. Equal indices are all given one value, so the order of the stores does not matter.

import { apply, cast, filled, reshaped, stretched, viewed, where } from "../../ir/build.js";
import { categoryOf, type DType } from "../../ir/dtype.js";
import { makeNode, type Node } from "../../ir/node.js";
import { writtenShape } from "../../ir/ops/movement.js";
import { sizeOf } from "../../ir/shape.js";
import { contiguousView } from "../../ir/view.js";
import type { Target } from "../target.js";
import { definePass, type Pass } from "./rewrite.js";

/** A card compares each index with every other. With more than these, the work goes to the CPU, where it is linear. */
export const MOST_SUMMED_PAIRWISE = 1024;
const MOST_CHOSEN_PAIRWISE = 32_768;

export const settleRepeats = (target: Target): Pass =>
  definePass("settleRepeats", {
    sumRepeats({ inputs: [values, indices], length }) {
      return target.scattersInOrder || sizeOf(indices.shape) > MOST_SUMMED_PAIRWISE
        ? throughTable(values, indices, length, true)
        : sumsPairwise(values, fromStart(indices, length));
    },
    update(node) {
      if (!node.mayClash || node.axis === undefined || target.scattersInOrder) return undefined;
      const { view, axis, inputs } = node;
      const [base, value, given] = inputs;
      const [shape, count, length] = [writtenShape(node), sizeOf(given.shape), view.shape[axis]];
      const values = reshaped(stretched(value, shape), view.shape.with(axis, count));
      const indices = reshaped(given, [count]);
      const winners =
        count > MOST_CHOSEN_PAIRWISE
          ? throughTable(values, indices, length, false, axis)
          : gathered(values, lastEqual(fromStart(indices, length)), axis);
      return makeNode({ op: "update", view, axis }, node, [base, reshaped(winners, shape), given]);
    },
  });

/** Scatters into a table and reads it back. Only the CPU holds such a table, and only what is indexed is touched. */
function throughTable(values: Node, indices: Node, length: number, accumulates: boolean, axis = 1): Node {
  const type = { dtype: widest(values.dtype), shape: values.shape.with(axis, length) };
  const scatter = { op: "update", view: contiguousView(type.shape), axis } as const;
  const blank = makeNode({ op: "blank" }, type);
  const start = accumulates
    ? makeNode(scatter, type, [blank, filled(-0, { ...type, shape: [] }), indices])
    : blank;
  const table = makeNode({ ...scatter, accumulates }, type, [start, cast(values, type.dtype), indices]);
  return cast(gathered(table, indices, axis), values.dtype);
}

function widest(dtype: DType): DType {
  return ({ bool: "i64", integer: "i64", float: "f64", complex: "c128" } as const)[categoryOf(dtype)];
}

function sumsPairwise(values: Node, indices: Node): Node {
  const [outer, count, inner] = values.shape;
  // A last axis of 1 would leave most of each tile empty.
  const rest = inner > 1 ? [inner] : [];
  const ones = rest.map(() => 1);
  const isEqual = apply("equal", reshaped(indices, [count, 1, ...ones]), reshaped(indices, [count, ...ones]));
  const terms = reshaped(values, [outer, 1, count, ...rest]);
  const sum = { op: "reduce", kind: "sum", axes: [2], correction: 0 } as const;
  const chosen = where(isEqual, terms, filled(0, { dtype: values.dtype, shape: [] }));
  return reshaped(
    makeNode(sum, { dtype: values.dtype, shape: [outer, count, ...rest] }, [chosen]),
    values.shape,
  );
}

/** For each index, the position of the last that equals it. `argmax` gives the first, so it looks from the end. */
function lastEqual(indices: Node): Node {
  const [count] = indices.shape;
  const reversed = viewed(indices, { shape: [count], strides: [-1], offset: count - 1 });
  const isEqual = apply("equal", reshaped(indices, [count, 1]), reversed);
  const argmax = { op: "reduce", kind: "argmax", axes: [1], correction: 0 } as const;
  return apply("add", apply("neg", makeNode(argmax, { dtype: "i32", shape: [count] }, [isEqual])), count - 1);
}

function fromStart(indices: Node, length: number): Node {
  return where(apply("less", indices, 0), apply("add", indices, length), indices);
}

function gathered(source: Node, indices: Node, axis: number): Node {
  const shape = source.shape.with(axis, indices.shape[0]);
  return makeNode({ op: "gather", axis }, { dtype: source.dtype, shape }, [source, indices]);
}
