// Comparisons are exact, also where promotion would round an operand.

import { categoryOf, computeTypeOf, DTYPES, type DType, isSigned } from "../ir/dtype.js";
import { integerRange, roundFloat } from "../ir/element.js";
import { ELEMENTWISE } from "../ir/ops/elementwise.js";
import { promote } from "../ir/promotion.js";
import type { Value } from "../runtime/value.js";
import { isScalar, type Scalar } from "./encoding.js";
import { type Operand, operandAs } from "./operands.js";
import { Tensor } from "./tensor.js";
import { apply, converted, filled, select } from "./values.js";

/** Each comparison, and the one that says the same of swapped operands. */
const MIRRORS = {
  equal: "equal",
  notEqual: "notEqual",
  less: "greater",
  lessEqual: "greaterEqual",
  greater: "less",
  greaterEqual: "lessEqual",
} as const;

type Comparison = keyof typeof MIRRORS;

export function isComparison(op: string): op is Comparison {
  return Object.hasOwn(MIRRORS, op);
}

/** Undefined where promoting the operands gives the right answer. */
export function compareExactly(op: Comparison, a: Operand, b: Operand): Value | undefined {
  if (!(a instanceof Tensor)) return b instanceof Tensor ? compareExactly(MIRRORS[op], b, a) : undefined;
  return isScalar(b) ? withScalar(op, a, b) : compareValues(op, a.value(op), b.value(op));
}

function withScalar(op: Comparison, x: Tensor, scalar: Scalar): Value | undefined {
  if (typeof scalar === "boolean" || categoryOf(x.dtype) === "complex") return undefined;
  const against = (how: Comparison, dtype: DType, bound: Scalar): Value =>
    apply(how, converted(x.value(op), dtype), operandAs(op, bound, dtype, x.device));
  // A number is rounded to a float tensor's dtype, but not to an infinity or NaN that it is not.
  if (categoryOf(x.dtype) === "float")
    return Number.isFinite(roundFloat(Number(scalar), x.dtype))
      ? undefined
      : against(op, computeTypeOf(x.dtype), scalar);

  const dtype = x.dtype === "bool" ? "i32" : x.dtype;
  const { min, max } = integerRange(dtype);
  const always = (answer: boolean): Value =>
    filled(x.value(op).session, { dtype: "bool", shape: x.shape }, Number(answer));
  const holds = ELEMENTWISE[op].float;
  if (!(scalar >= min && scalar <= max)) return always(holds(0, Number(scalar)));
  if (typeof scalar === "bigint" || Number.isInteger(scalar)) return against(op, dtype, scalar);
  const [ifBelow, ifAbove] = [holds(0, 1), holds(1, 0)];
  return ifBelow === ifAbove
    ? always(ifBelow)
    : against(ifBelow ? "lessEqual" : "greater", dtype, Math.floor(scalar));
}

function compareValues(op: Comparison, a: Value, b: Value): Value {
  const [own, other] = [a.type.dtype, b.type.dtype];
  const common = promote(own, other);
  const within = (dtype: DType): Value => apply(op, converted(a, dtype), converted(b, dtype));
  const isInteger = (dtype: DType): boolean => categoryOf(dtype) === "integer";
  if (isInteger(common) || !(isInteger(own) || isInteger(other))) return within(common);
  if (!isInteger(own) || (isInteger(other) && isSigned(own))) return compareValues(MIRRORS[op], b, a);
  if (isInteger(other)) return unsignedWithSigned(op, a, b);
  if (categoryOf(other) === "complex") return integerWithComplex(op, a, b);
  const computeType = computeTypeOf(other);
  if (DTYPES[own].bytes < DTYPES[computeType].bytes) return within(computeType);
  return integerWithFloat(op, a, converted(b, computeType));
}

function unsignedWithSigned(op: Comparison, unsigned: Value, signed: Value): Value {
  const ifAbove = scalarLike(signed, Number(ELEMENTWISE[op].float(1, 0)), "bool");
  const isNegative = apply("less", signed, scalarLike(signed, 0));
  return select(isNegative, ifAbove, apply(op, unsigned, converted(signed, unsigned.type.dtype)));
}

/** Rounding the integer keeps its order with any float but the one that it rounds to, which is then a whole number. */
function integerWithFloat(op: Comparison, integer: Value, float: Value): Value {
  const [{ dtype }, computeType] = [integer.type, float.type.dtype];
  const largest = Number(integerRange(dtype).max + 1n) * (1 - 2 ** (computeType === "f32" ? -24 : -53));
  const near = apply("minimum", converted(integer, computeType), scalarLike(float, largest));
  return select(
    apply("equal", near, float),
    apply(op, integer, converted(float, dtype)),
    apply(op, near, float),
  );
}

function integerWithComplex(op: Comparison, integer: Value, z: Value): Value {
  const imaginary = apply("imag", z);
  const parts = [
    compareValues(op, integer, apply("real", z)),
    apply(op, imaginary, scalarLike(imaginary, 0)),
  ];
  return apply(op === "equal" ? "logicalAnd" : "logicalOr", ...parts);
}

function scalarLike({ session, type }: Value, value: number, dtype = type.dtype): Value {
  return filled(session, { dtype, shape: [] }, value);
}
