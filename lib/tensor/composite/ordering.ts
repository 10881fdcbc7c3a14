// Sorting. NaN is the largest value, and equal elements keep their order.
import { checkAxis } from "../../ir/arguments.js";
import { type SortResult, sortedTypes } from "../../ir/ops/sort.js";
import { ORDERED, workingDType } from "../../ir/promotion.js";
import { formatShape, sizeOf } from "../../ir/shape.js";
import { expected, TenstileError } from "../../support/errors.js";
import { transpose } from "../functions.js";
import { checkTensor, Tensor } from "../tensor.js";
import { deriveEach, filled } from "../values.js";
import { composite, copyOf } from "./define.js";

/** What `topK` gives. */
export interface TopK {
  readonly values: Tensor;
  /** Their positions along the axis, as i32. */
  readonly indices: Tensor;
}

/** The `k` largest elements along an axis, which is the last by default, largest first. NaN is the largest. */
export const topK = composite(
  "topK",
  (x: Tensor, k: number, axis?: number): TopK => {
    const [values, indices] = sorted("topK", x, axis, ["values", "indices"], k ?? Number.NaN);
    return { values, indices };
  },
  { dtypesOf: "max" },
);

/** The elements in ascending order along an axis, which is the last by default. NaN comes last. */
export const sort = composite(
  "sort",
  (x: Tensor, axis?: number): Tensor => sorted("sort", x, axis, ["values"])[0],
  {
    dtypesOf: "max",
  },
);

/** The positions, as i32, that would sort an axis, which is the last by default. Equal elements keep their order. */
export const argsort = composite(
  "argsort",
  (x: Tensor, axis?: number): Tensor => sorted("argsort", x, axis, ["indices"])[0],
  { dtypesOf: "max" },
);

/** The whole axis in ascending order, or else its `largest` elements in descending order. */
function sorted(
  name: string,
  x: Tensor,
  axis: number | undefined,
  results: SortResult[],
  largest?: number,
): Tensor[] {
  const { dtype, shape, device } = checkTensor(name, x);
  workingDType(name, ORDERED, dtype);
  const along = checkAxis(name, axis ?? -1, shape);
  const count = largest ?? shape[along];
  if (!Number.isInteger(count) || count < 0 || count > shape[along])
    throw expected(
      name,
      `k from 0 to ${shape[along]}, for axis ${along} of ${formatShape(shape)}`,
      count,
      "OUT_OF_RANGE",
    );
  if (shape[along] >= 2 ** 31)
    throw new TenstileError("OUT_OF_RANGE", `${name}: i32 cannot number ${shape[along]} elements`);

  const rows = transpose(x, along, -1).value(name);
  const operation = { op: "sort", isDescending: largest !== undefined, count, results } as const;
  const types = sortedTypes(operation, rows.type);
  const outputs =
    sizeOf(types[0].shape) === 0
      ? types.map((type) => filled(device.session, type, 0))
      : deriveEach((output) => ({ ...operation, output }), types, [rows]);
  return outputs.map((value) => copyOf(transpose(new Tensor(device, value), along, -1)));
}
