import { categoryOf, type DType } from "../../ir/dtype.js";
import { integerRange, roundFloat } from "../../ir/element.js";
import { expected } from "../../support/errors.js";
import { abs, cast, imag, less, logicalAnd, maximum, minimum, notEqual, real } from "../functions.js";
import { commonDType, type Operand } from "../operands.js";
import { checkTensor, type Tensor } from "../tensor.js";
import { composite, copyOf } from "./define.js";

/** Within a kernel a narrow float has f32's range, and has not overflowed yet. */
const asStored = (x: Tensor): Tensor => cast(x, checkTensor("cast", x).dtype);

/** Whether each element is NaN. */
// biome-ignore lint/suspicious/noShadowRestrictedNames: it is the op's name
export const isNaN = composite("isNaN", (x: Tensor): Tensor => {
  const stored = asStored(x);
  return notEqual(stored, stored);
});

/** Whether each element is neither NaN nor infinite. */
// biome-ignore lint/suspicious/noShadowRestrictedNames: it is the op's name
export const isFinite = composite("isFinite", (x: Tensor): Tensor => {
  const stored = asStored(x);
  if (categoryOf(x.dtype) === "complex") return logicalAnd(isFinite(real(x)), isFinite(imag(x)));
  return less(abs(stored), Infinity);
});

/** `minimum(maximum(x, min), max)`, so NaN wins. One of the bounds may be null or left out. */
export const clamp = composite(
  "clamp",
  (x: Tensor, min?: Operand | null, max?: Operand | null): Tensor => {
    checkTensor("clamp", x);
    const bounds = [min, max].filter((bound) => bound !== null && bound !== undefined);
    if (bounds.length === 0) throw expected("clamp", "a lower or an upper bound", min);
    const finite = bounds.filter((bound) => bound !== Infinity && bound !== -Infinity);
    const dtype = commonDType("clamp", [x, ...finite]);
    const start = copyOf(x, dtype);
    const raised = binds(min, -1, dtype) ? maximum(start, min) : start;
    return binds(max, 1, dtype) ? minimum(raised, max) : raised;
  },
  { dtypesOf: "maximum" },
);

/** A number past the dtype's range on its own side holds nothing back, and would not survive conversion. */
function binds(bound: Operand | null | undefined, side: 1 | -1, dtype: DType): bound is Operand {
  if (bound === null || bound === undefined) return false;
  const category = categoryOf(dtype);
  if (typeof bound === "object" || category === "complex" || !(side * Number(bound) > 0)) return true;
  if (category === "float") return Number.isFinite(roundFloat(Number(bound), dtype));
  const { min, max } = integerRange(dtype);
  return typeof bound === "boolean" || (bound >= min && bound <= max);
}
