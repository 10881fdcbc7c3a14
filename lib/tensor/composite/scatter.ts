// PyTorch's scatters, out of place: along axis 0, `result[indices[i][j]][j]` takes `values[i][j]`.

import { MOST_SUMMED_PAIRWISE } from "../../compiler/passes/repeats.js";
import { checkAxis } from "../../ir/arguments.js";
import { computeTypeOf, type DType } from "../../ir/dtype.js";
import { ELEMENTWISE } from "../../ir/ops/elementwise.js";
import { workingDType } from "../../ir/promotion.js";
import { broadcastsTo, formatShape, type Shape, sizeOf } from "../../ir/shape.js";
import { targetOf } from "../../runtime/open.js";
import { TenstileError } from "../../support/errors.js";
import { assign, broadcastTo, reshape, slice } from "../functions.js";
import type { Integers } from "../indices.js";
import { commonDType, type Operand, operandAs } from "../operands.js";
import { positionsIn } from "../positions.js";
import { checkTensor, deviceOf, Tensor } from "../tensor.js";
import type { Range } from "../views.js";
import { composite, copyOf } from "./define.js";

const scattering =
  (name: string, beta: 0 | 1) =>
  (x: Tensor, indices: Integers, values: Operand, axis?: number): Tensor => {
    const along = checkAxis(name, axis ?? 0, checkTensor(name, x).shape);
    const device = deviceOf(name, [x, indices, values]);
    const common = commonDType(name, [x, values]);
    const dtype = beta === 0 ? common : workingDType(name, ELEMENTWISE.add, common);
    // Sums are rounded once, at the end.
    const working: DType = beta === 0 ? dtype : computeTypeOf(dtype);

    const positions = positionsIn(name, x, indices, along);
    const given = copyOf(new Tensor(device, operandAs(name, values, dtype, device)), working);
    const count = sizeOf(positions.shape);
    const [places, terms] = [positions, fitted(name, given, positions.shape)].map((y) => reshape(y, [count]));

    const result = copyOf(x, working);
    const flat = reshape(result, [sizeOf(x.shape)]);
    const mayClash = beta !== 0 || given.shape.length > 0;
    // A card would leave a longer `assign` to the CPU.
    const step = mayClash && !targetOf(device.name).scattersInOrder ? MOST_SUMMED_PAIRWISE : count;
    for (let start = 0; start < count; start += step) {
      const piece = [start, start + step] as const;
      assign(flat, mayClash ? slice(terms, piece) : given, { indices: slice(places, piece), beta });
    }
    return copyOf(result, dtype);
  };

/** `x` with `values` at `indices` along an axis, which is 0 by default. Of equal indices, the last wins. */
export const scatter = composite("scatter", scattering("scatter", 0));
/** `x` with `values` added at `indices` along an axis, which is 0 by default. Equal indices add up. */
export const scatterAdd = composite("scatterAdd", scattering("scatterAdd", 1), { dtypesOf: "add" });

/** A value for each index. As in PyTorch, those past the end of the indices are not used. */
function fitted(name: string, values: Tensor, shape: Shape): Tensor {
  const ranges = values.shape.length === shape.length ? shape.map((length): Range => [0, length]) : [];
  const used = slice(values, ...ranges);
  if (broadcastsTo(used.shape, shape)) return broadcastTo(used, shape);
  throw new TenstileError(
    "INVALID_SHAPE",
    `${name}: values ${formatShape(values.shape)} do not cover indices ${formatShape(shape)}`,
  );
}
