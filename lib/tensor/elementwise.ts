import { checkDType } from "../ir/arguments.js";
import { categoryOf, type DType } from "../ir/dtype.js";
import { ELEMENTWISE, type UniformOp } from "../ir/ops/elementwise.js";
import { FLOAT_OR_COMPLEX, workingDType } from "../ir/promotion.js";
import type { Value } from "../runtime/value.js";
import { limitArguments } from "../support/arguments.js";
import { expected, TenstileError } from "../support/errors.js";
import { compareExactly, isComparison } from "./compare.js";
import { commonDType, type Operand, operandAs } from "./operands.js";
import { checkTensor, deviceOf, Tensor } from "./tensor.js";
import { apply, broadcasting, converted, filled, rounded, select } from "./values.js";

function promoting(op: UniformOp, operands: readonly Operand[]): Tensor {
  const dtype = workingDType(op, ELEMENTWISE[op], commonDType(op, operands));
  const device = deviceOf(op, operands);
  const exact = isComparison(op) ? compareExactly(op, operands[0], operands[1]) : undefined;
  return new Tensor(
    device,
    exact ?? apply(op, ...operands.map((operand) => operandAs(op, operand, dtype, device))),
  );
}

type OpOfArity<Arity> = {
  [Op in UniformOp]: (typeof ELEMENTWISE)[Op]["arity"] extends Arity ? Op : never;
}[UniformOp];

/** The public function of an op in the table. */
export function unary(op: OpOfArity<1>): (x: Operand) => Tensor {
  return limitArguments(op, (x: Operand) => promoting(op, [x]), 1);
}

export function binary(op: OpOfArity<2>): (a: Operand, b: Operand) => Tensor {
  return limitArguments(op, (a: Operand, b: Operand) => promoting(op, [a, b]), 2);
}

/** A real tensor is its own real part and conjugate, and its imaginary part is 0. */
function part(op: "real" | "imag" | "conj"): (z: Tensor) => Tensor {
  return (z) => {
    const value = checkTensor(op, z).value(op);
    if (categoryOf(z.dtype) === "complex") return new Tensor(z.device, apply(op, value));
    return new Tensor(z.device, op === "imag" ? filled(value.session, value.type, 0) : value);
  };
}

export const [real, imag, conj] = [part("real"), part("imag"), part("conj")];

/** c128 if the parts promote to f64, else c64. */
export function complex(re: Operand, im: Operand): Tensor {
  const dtype =
    workingDType("complex", ELEMENTWISE.complex, commonDType("complex", [re, im])) === "f64" ? "f64" : "f32";
  const device = deviceOf("complex", [re, im]);
  return new Tensor(device, apply("complex", ...[re, im].map((x) => operandAs("complex", x, dtype, device))));
}

/** `a` where the condition is not zero, and `b` elsewhere. */
export function where(condition: Operand, a: Operand, b: Operand): Tensor {
  commonDType("where", [condition]);
  const dtype = commonDType("where", [a, b]);
  const device = deviceOf("where", [condition, a, b]);
  const [yes, no] = [a, b].map((operand) => operandAs("where", operand, dtype, device));
  return new Tensor(device, select(operandAs("where", condition, "bool", device), yes, no));
}

export function cast(x: Tensor, dtype: DType): Tensor {
  const value = checkTensor("cast", x).value("cast");
  return new Tensor(
    x.device,
    dtype === x.dtype ? rounded(value) : convertChecked("cast", value, checkDType("cast", dtype)),
  );
}

export function convertChecked(where: string, value: Value, dtype: DType): Value {
  const from = value.type.dtype;
  if (categoryOf(from) === "complex" && categoryOf(dtype) !== "complex" && dtype !== "bool") {
    throw new TenstileError(
      "INVALID_DTYPE",
      `${where}: ${from} to ${dtype} would drop the imaginary part. Use real() or abs()`,
    );
  }
  return converted(value, dtype);
}

/** `x` to an integer power, by repeated squaring. A negative power takes the reciprocal first. */
export function powi(x: Operand, n: Tensor | number | bigint): Tensor {
  const isInteger =
    n instanceof Tensor ? categoryOf(n.dtype) === "integer" : typeof n === "bigint" || Number.isInteger(n);
  if (!isInteger)
    throw expected("powi", "an integer exponent", n instanceof Tensor ? n.dtype : n, "INVALID_DTYPE");
  const dtype = workingDType("powi", FLOAT_OR_COMPLEX, commonDType("powi", [x]));
  const device = deviceOf("powi", [x, n]);
  const exponent = n instanceof Tensor ? n.value("powi") : operandAs("powi", n, exponentDType(n), device);
  return new Tensor(device, broadcasting("powi", dtype, [operandAs("powi", x, dtype, device), exponent]));
}

function exponentDType(n: number | bigint): DType {
  if (n > -(2 ** 31) && n < 2 ** 31) return "i32";
  return n < 0 ? "i64" : "u64";
}
