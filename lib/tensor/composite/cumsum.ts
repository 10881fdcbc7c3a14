import { checkAxis } from "../../ir/arguments.js";
import { sizeOf } from "../../ir/shape.js";
import { reshape } from "../functions.js";
import { mayGoWrong, reductionDType } from "../reductions.js";
import { checkTensor, Tensor } from "../tensor.js";
import { converted, derive } from "../values.js";
import { composite } from "./define.js";

/**
 * The running totals along an axis, or with none, of all the elements as one vector.
 *
 * The dtype is that of `sum`, and likewise a total of integers that does not fit it is an error.
 */
export const cumsum = composite(
  "cumsum",
  (x: Tensor, axis?: number | null): Tensor => {
    const dtype = reductionDType("sum", checkTensor("cumsum", x).dtype);
    const terms = axis === undefined || axis === null ? reshape(x, [sizeOf(x.shape)]) : x;
    const { shape } = terms;
    const along = checkAxis("cumsum", axis ?? 0, shape);
    const isExact = mayGoWrong("sum", x.dtype, shape[along]);
    const totals = derive({ op: "cumsum", axis: along, isExact }, { dtype, shape }, [
      converted(terms.value("cumsum"), dtype),
    ]);
    totals.mayFail = isExact;
    return new Tensor(x.device, totals);
  },
  { dtypesOf: "sum" },
);
