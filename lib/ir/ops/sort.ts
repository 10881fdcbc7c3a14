import { categoryOf } from "../dtype.js";
import { ORDERED } from "../promotion.js";
import { chunks, pick } from "../reference/arrays.js";
import { sameShape, type TensorType } from "../shape.js";
import type { Applied, OpDefinition } from "./definition.js";

export type SortResult = "values" | "indices";

/**
 * The first `count` elements of each row of the last axis, in order. NaN is the largest value, and the two zeros are
 * equal. Equal elements keep their order, in either direction. Indices are i32.
 */
export interface Sort {
  readonly op: "sort";
  readonly isDescending: boolean;
  readonly count: number;
  /** What its outputs are, and which of them this node is. */
  readonly results: readonly SortResult[];
  readonly output: number;
}

export function sortedTypes(
  { count, results }: Omit<Sort, "output">,
  { dtype, shape }: TensorType,
): TensorType[] {
  return results.map((result) => ({
    dtype: result === "values" ? dtype : "i32",
    shape: shape.with(-1, count),
  }));
}

export const sort = {
  arity: () => 1,
  anchor: { reads: "views", writes: "buffer", shape: ({ shape }) => shape },
  outputs: (node) => sortedTypes(node, node.inputs[0]),
  *rules(node) {
    const [x] = node.inputs;
    yield [categoryOf(x.dtype) in ORDERED, `the op must be defined on ${x.dtype}`];
    yield [node.count <= rowLength(node), "the rows must have that many elements"];
    const type = sortedTypes(node, x)[node.output];
    yield [type?.dtype === node.dtype && sameShape(type.shape, node.shape), "the type must be that output's"];
  },
  attributes: ({ isDescending, count, results, output }) => [
    isDescending ? "descending" : "ascending",
    `first ${count}`,
    results.length > 1 ? `${results[output]} of ${results.join(" and ")}` : results[0],
  ],
  reference(node, [values]) {
    const { isDescending, count, results, output } = node;
    return chunks(values as readonly Ordered[], rowLength(node)).flatMap((row) => {
      const order = [...row.keys()]
        .sort((a, b) => compare(row[a], row[b]) * (isDescending ? -1 : 1))
        .slice(0, count);
      return results[output] === "indices" ? order : pick(row, order);
    });
  },
} satisfies OpDefinition<Sort>;

type Ordered = number | bigint;

function rowLength({ inputs: [x] }: Applied<Sort>): number {
  return x.shape.at(-1) ?? 0;
}

function compare(a: Ordered, b: Ordered): number {
  return Number(Number.isNaN(a)) - Number(Number.isNaN(b)) || Number(a > b) - Number(a < b);
}
