import type { Target } from "../compiler/target.js";
import { computeTypeOf, type DType } from "../ir/dtype.js";
import { ELEMENTWISE, isElementwise, isUniformOp, resultDType } from "../ir/ops/elementwise.js";
import { NORMALIZATIONS } from "../ir/ops/normalize.js";
import { REDUCTIONS } from "../ir/ops/reduce.js";
import { ANY_NUMBER, acceptedDType, type Categories, FLOAT, FLOAT_OR_COMPLEX } from "../ir/promotion.js";
import { expected } from "../support/errors.js";

const EVERY: Categories = { bool: true, integer: true, float: true, complex: true };

const INDIFFERENT_OPS = [
  ...["cast", "where", "real", "imag", "conj", "assign", "tilize", "untilize"],
  ...["reshape", "transpose", "permute", "slice", "broadcastTo", "concat", "pad", "gather"],
];

const DEFINED_ON = new Map<string, Categories>([
  ...Object.entries({ ...ELEMENTWISE, ...REDUCTIONS, ...NORMALIZATIONS }),
  ...Object.entries({ powi: FLOAT_OR_COMPLEX, matmul: ANY_NUMBER, attention: FLOAT, quantize: FLOAT }),
  ...INDIFFERENT_OPS.map((op): [string, Categories] => [op, EVERY]),
]);

export function supports(op: string, dtype: DType, target: Target): boolean {
  const defined = DEFINED_ON.get(op);
  if (!defined) throw expected("supports", "the name of an op", op);
  const working = acceptedDType(defined, dtype);
  if (!working || !target.holds(dtype)) return false;
  if (defined === EVERY) return true;
  if (op === "quantize") return working === dtype;
  if (op === "attention") return computeTypeOf(working) === "f32";
  if (isUniformOp(op) && !target.holds(resultDType(op, working))) return false;
  return !isElementwise(op) || target.cost(op, computeTypeOf(working)) !== undefined;
}
