import { apply, cast, updated, viewed } from "../build.js";
import { categoryOf, computeTypeOf, type DType, type Element } from "../dtype.js";
import { ANY_NUMBER } from "../promotion.js";
import { mapLines } from "../reference/arrays.js";
import { uniformMeaning } from "../reference/elementwise.js";
import { sameShape } from "../shape.js";
import { contiguousView, sliceView } from "../view.js";
import type { OpDefinition, Values } from "./definition.js";
import { exactResult } from "./reduce.js";

/** The running totals along an axis. Floats are summed in their compute type or a wider one, and integers wrap. */
export interface Cumsum {
  readonly op: "cumsum";
  readonly axis: number;
  /** Totals of integers that do not wrap: they are right, or OUT_OF_RANGE. `guardReductions` sees to that. */
  readonly isExact?: boolean;
}

export const cumsum = {
  arity: () => 1,
  anchor: { reads: "views", writes: "buffer", shape: ({ shape }) => shape },
  *rules({ axis, dtype, shape, inputs: [x] }) {
    const category = categoryOf(dtype);
    yield [category in ANY_NUMBER && dtype === x.dtype, "the input must be numbers of its dtype"];
    yield [category !== "integer" || dtype === computeTypeOf(dtype), "integers must be of a compute type"];
    yield [sameShape(x.shape, shape) && axis in shape, "the axis must exist"];
  },
  attributes: ({ axis, isExact }) => [`axis ${axis}`, ...(isExact ? ["exact"] : [])],
  reference: ({ axis, isExact, dtype, shape }, [values]) =>
    mapLines(values, shape, axis, (line) => (isExact ? exactTotals : totals)(line, dtype)),
  // Hillis and Steele's scan: each step adds the totals from twice as far back.
  decompose({ axis, dtype, shape, inputs: [x] }) {
    const [whole, length] = [contiguousView(shape), shape[axis]];
    let sums = cast(x, computeTypeOf(dtype));
    for (let reach = 1; reach < length; reach *= 2) {
      const [earlier, later] = [0, reach].map((start) => sliceView(whole, axis, start, length - reach));
      sums = updated(sums, later, apply("add", viewed(sums, earlier), viewed(sums, later)));
    }
    return cast(sums, dtype);
  },
  mayFail: ({ isExact }) => isExact === true,
} satisfies OpDefinition<Cumsum>;

function totals(line: Values, dtype: DType): Element[] {
  const add = uniformMeaning("add", dtype);
  const sums = [line[0]];
  for (let i = 1; i < line.length; i++) sums.push(add(sums[i - 1], line[i]));
  return sums;
}

function exactTotals(line: Values, dtype: DType): Element[] {
  let total = 0n;
  return line.map((x) => {
    total += BigInt(x as number | bigint);
    return exactResult("cumsum", total, dtype);
  });
}
