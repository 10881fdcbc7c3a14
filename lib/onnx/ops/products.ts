import * as tt from "../../index.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { Call } from "../trace/call.js";
import { as, asFloat, demand, isFloat, plus, times } from "./common.js";
import { type Ops, oneOf, op, required, STRING } from "./definition.js";

const swapped = (x: Tensor, flag: number): Tensor => (flag && x.shape.length > 1 ? x.transpose(-2, -1) : x);
const PRODUCT = { weightsAt: 1 };
const TRANSPOSING = { alpha: 1, transA: 0, transB: 0 };

async function product(call: Call, transA: number, transB: number): Promise<Tensor> {
  const b = swapped(await call.weights(1, transB ? 1 : 0), transB);
  return swapped(call.input(0), transA).matmul(b, call.product);
}

/** An integer is scaled as a float unless the factor is whole. */
const scaled = (x: Tensor, factor: number): Tensor =>
  times(factor !== 1 && (isFloat(x) || !Number.isInteger(factor)) ? asFloat(x) : x, factor);

export const PRODUCT_OPS: Ops = {
  Einsum: op(Infinity, { equation: required(STRING) }, ({ inputs }, { equation }) =>
    as(tt.einsum(equation, ...inputs), inputs[0].dtype),
  ),
  Gemm: op(
    3,
    { ...TRANSPOSING, beta: 1 },
    async (call, { alpha, beta, transA, transB }) => {
      const bias = call.has(2) && beta !== 0 ? scaled(call.input(2), beta) : undefined;
      return as(plus(scaled(await product(call, transA, transB), alpha), bias), call.type(0).dtype);
    },
    PRODUCT,
  ),
  GroupedMatMul: op(4, { transB: 0 }, (call, { transB }) => {
    const [x, groups] = [call.input(0), call.input(2)];
    demand(x.shape.length === 2 && groups.shape.length === 2, "its input and its indices must be matrices");
    const weights = swapped(call.input(1).gather(groups), transB);
    const products = x.reshape([x.shape[0], 1, 1, x.shape[1]]).matmul(weights, call.product).squeeze(2);
    return plus(products, call.optional(3)?.gather(groups));
  }),
  MatMul: op(2, {}, (call) => product(call, 0, 0), PRODUCT),

  "com.microsoft.FusedMatMul": op(
    2,
    { ...TRANSPOSING, transBatchA: oneOf(0), transBatchB: oneOf(0) },
    async (call, { alpha, transA, transB }) => times(await product(call, transA, transB), alpha),
    PRODUCT,
  ),
};
