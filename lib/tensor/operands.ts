// Bringing an op's operands, tensors and plain JavaScript values alike, to one dtype.

import type { DType } from "../ir/dtype.js";
import { promote, promoteWithScalar } from "../ir/promotion.js";
import type { Device } from "../runtime/device.js";
import type { Value } from "../runtime/value.js";
import { expected } from "../support/errors.js";
import { defaultDType } from "./create.js";
import { elementMaker, isScalar, type Scalar } from "./encoding.js";
import { Tensor } from "./tensor.js";
import { constant, converted } from "./values.js";

export type Operand = Tensor | Scalar;

export function commonDType(where: string, operands: readonly Operand[]): DType {
  let dtype: DType | undefined;
  for (const operand of operands) {
    if (operand instanceof Tensor) dtype = promote(dtype ?? operand.dtype, operand.dtype);
    else if (!isScalar(operand)) throw expected(where, "a tensor or a number", operand);
  }
  const scalars = operands.filter(isScalar);
  return dtype ? scalars.reduce(promoteWithScalar, dtype) : scalars.map(defaultDType).reduce(promote);
}

export function operandAs(where: string, operand: Operand, dtype: DType, device: Device): Value {
  if (operand instanceof Tensor) return converted(operand.value(where), dtype);
  return constant(
    device.session,
    { dtype, shape: [] },
    elementMaker(where, dtype)(dtype === "bool" ? Number(operand) !== 0 : operand),
  );
}
