import { expected } from "../errors.js";
import { type DType, laneOf } from "../graph/dtype.js";
import {
  isElementwise,
  isUniformOp,
  NORMALIZATIONS,
  OPS,
  OTHER_ARITHMETIC,
  REDUCTIONS,
  resultDType,
} from "../graph/ops.js";
import { acceptedDType, type Categories } from "../graph/promotion.js";
import type { Target } from "../graph/target.js";

const EVERY: Categories = { bool: true, integer: true, float: true, complex: true };

const INDIFFERENT_OPS = [
  ...["cast", "where", "real", "imag", "conj", "assign", "tilize", "untilize"],
  ...["reshape", "transpose", "permute", "slice", "broadcastTo", "concat", "pad", "gather"],
];

const DEFINED_ON = new Map<string, Categories>([
  ...Object.entries({ ...OPS, ...REDUCTIONS, ...NORMALIZATIONS, ...OTHER_ARITHMETIC }),
  ["quantize", { float: true }],
  ...INDIFFERENT_OPS.map((op): [string, Categories] => [op, EVERY]),
]);

export function supports(op: string, dtype: DType, target: Target): boolean {
  const defined = DEFINED_ON.get(op);
  if (!defined) throw expected("supports", "the name of an op", op);
  const working = acceptedDType(defined, dtype);
  if (!working || !target.holds(dtype)) return false;
  if (defined === EVERY) return true;
  if (op === "quantize") return working === dtype;
  if (op === "attention") return laneOf(working) === "f32";
  if (isUniformOp(op) && !target.holds(resultDType(op, working))) return false;
  return !isElementwise(op) || target.cost(op, laneOf(working)) !== undefined;
}
