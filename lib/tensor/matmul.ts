import { checkShape } from "../ir/arguments.js";
import { computeTypeOf, type DType } from "../ir/dtype.js";
import { ANY_NUMBER, promote, workingDType } from "../ir/promotion.js";
import { broadcastShapes, formatShape } from "../ir/shape.js";
import type { Value } from "../runtime/value.js";
import { checkOptions } from "../support/arguments.js";
import { TenstileError } from "../support/errors.js";
import { A_PRECISION, type PrecisionOptions, precisionOf } from "./precision.js";
import { checkTensor, deviceOf, Tensor } from "./tensor.js";
import { converted, derive, filled, reshaped, stretched } from "./values.js";

export type MatmulOptions = PrecisionOptions;

/** A factor of a product in `dtype`. Kernels widen as they read, so narrow weights are not copied to be cast. */
export function factorOf(where: string, x: Tensor, dtype: DType): Value {
  return computeTypeOf(x.dtype) === computeTypeOf(dtype) ? x.value(where) : converted(x.value(where), dtype);
}

/** NumPy's `matmul`: the leading axes broadcast, and a vector counts as a row on the left or a column on the right. */
export function matmul(a: Tensor, b: Tensor, options: MatmulOptions = {}): Tensor {
  checkOptions("matmul", options, { precision: A_PRECISION });
  const common = promote(checkTensor("matmul", a).dtype, checkTensor("matmul", b).dtype);
  const dtype = workingDType("matmul", ANY_NUMBER, common);
  const device = deviceOf("matmul", [a, b]);

  const left = a.shape.length === 1 ? [1, ...a.shape] : a.shape;
  const right = b.shape.length === 1 ? [...b.shape, 1] : b.shape;
  const where = `matmul of ${formatShape(a.shape)} and ${formatShape(b.shape)}`;
  if (left.length === 0 || left.at(-1) !== right.at(-2)) {
    throw new TenstileError(
      "INVALID_SHAPE",
      `${where}: the first's rows must be as long as the second's columns`,
    );
  }
  const batch = broadcastShapes(where, [left.slice(0, -2), right.slice(0, -2)]);
  const [rows, columns] = [a.shape.slice(-2, -1), b.shape.length > 1 ? b.shape.slice(-1) : []];
  const type = { dtype, shape: checkShape("matmul", [...batch, ...rows, ...columns]) };

  const factors = [
    stretched(reshaped(factorOf("matmul", a, dtype), left), [...batch, ...left.slice(-2)]),
    stretched(reshaped(factorOf("matmul", b, dtype), right), [...batch, ...right.slice(-2)]),
  ];
  const precision = precisionOf(options, [a, b]);
  return new Tensor(
    device,
    left.at(-1) === 0 ? filled(device.session, type, 0) : derive({ op: "matmul", precision }, type, factors),
  );
}
