// Quantized tensors, and their products. Sums of integers are exact, as in onnxruntime.

import * as tt from "../../index.js";
import type { DType } from "../../ir/dtype.js";
import { sizeOf } from "../../ir/shape.js";
import type { Tensor } from "../../tensor/tensor.js";
import { dtypeOfNumber } from "../file/data-types.js";
import type { Call } from "../trace/call.js";
import { alongAxis, as, asFloat, axisOf, counting, demand, isFloat, plus, sliceAlong } from "./common.js";
import { NUMBER, type Ops, oneOf, op, required, type ValuesOf } from "./definition.js";
import { converted } from "./elementwise.js";
import { CONVOLUTION, convolve } from "./windows.js";

const isOne = ({ shape }: Tensor): boolean => sizeOf(shape) === 1;

/** A scale or a zero point, which is for the whole of `x`, for each place along an axis, or for each block of it. */
function spread(values: Tensor, x: Tensor, axis: number, blockSize = 0): Tensor {
  if (isOne(values)) return values.reshape([]);
  const along = axisOf(x, axis);
  if (blockSize === 0) return alongAxis(values, along, x.shape.length);
  return values.gather(counting(x, x.shape[along]).floorDivide(blockSize), along);
}

/** Less its zero point, in f32. */
function centred(x: Tensor, zero: Tensor | undefined): Tensor {
  return zero ? as(x, "f32").sub(as(zero, "f32")) : as(x, "f32");
}

/** From multiples of the scale. */
function quantized(steps: Tensor, zero: Tensor | undefined, dtype: DType, saturates = 1): Tensor {
  const offset = zero && as(zero, "f32");
  return isFloat({ dtype })
    ? converted(plus(steps, offset), dtype, saturates)
    : plus(steps.round(), offset).cast(dtype);
}

/** Products of so many pairs of 8-bit differences add up exactly in f32. */
const EXACT_TERMS = 256;

/** The inputs at these four places are two factors and their zero points. The left one may be given instead. */
async function integerProduct(
  call: Call,
  [left, ofLeft, right, ofRight]: number[],
  given?: Tensor,
): Promise<Tensor> {
  const perRow = (zero?: Tensor): Tensor | undefined =>
    zero?.shape.length === 1 && !isOne(zero) ? zero.unsqueeze(1) : zero;
  const a = given ?? centred(call.input(left), perRow(call.optional(ofLeft)));
  const starts = Array.from(
    { length: Math.ceil((a.shape.at(-1) || 1) / EXACT_TERMS) },
    (_, i) => i * EXACT_TERMS,
  );
  call.interpreter.spend(starts.length);
  const parts = await call.derived([right, ofRight], (own) => {
    // bf16 holds each of these integers, and the CPU reads a matrix quickest by its columns.
    const b = centred(own.input(right), own.optional(ofRight));
    const columns = b.shape.length > 1 ? b.transpose(-2, -1) : b;
    demand(columns.shape.at(-1) === a.shape.at(-1), "its factors do not fit");
    return starts.map((start) => sliceAlong(columns, -1, [start, start + EXACT_TERMS]).cast("bf16"));
  });
  demand(parts.length === starts.length, "its factors do not fit");
  return parts
    .map((part, i) => {
      const b = part.shape.length > 1 ? part.transpose(-2, -1) : part;
      return sliceAlong(a, -1, [starts[i], starts[i] + EXACT_TERMS])
        .matmul(b, { precision: "highest" })
        .cast("i32");
    })
    .reduce((sum, part) => sum.add(part));
}

function integerConvolution(
  call: Call,
  [left, ofLeft, right, ofRight]: number[],
  attributes: ValuesOf<typeof CONVOLUTION>,
): Tensor {
  const [w, zero] = [call.input(right), call.optional(ofRight)];
  const x = centred(call.input(left), call.optional(ofLeft));
  return convolve(call, x.cast("i32"), centred(w, zero && spread(zero, w, 0)).cast("i32"), attributes);
}

/** The bytes, the scale and the zero point that cover the range of `x` and 0. */
function quantizedDynamically(x: Tensor): Tensor[] {
  const [least, most] = [x.min().minimum(0), x.max().maximum(0)];
  const scale = tt.where(most.equal(least), 1, most.sub(least).div(255));
  const zero = least.neg().div(scale).round().cast("u8");
  return [quantized(x.div(scale), zero, "u8"), scale, zero];
}

/** The fields of so many bits in each byte, lowest first, along the last axis. */
function unpacked(bytes: Tensor, bits: number): Tensor {
  if (bits === 8) return bytes;
  const shifts = counting(bytes, 8 / bits)
    .mul(bits)
    .cast("u8");
  return bytes
    .unsqueeze(-1)
    .rightShift(shifts)
    .bitwiseAnd(2 ** bits - 1)
    .reshape([...bytes.shape.slice(0, -1), -1]);
}

const BLOCKING = { axis: 1, block_size: 0, output_dtype: 0 };

export const QUANTIZED_OPS: Ops = {
  ConvInteger: op(4, CONVOLUTION, (call, attributes) => integerConvolution(call, [0, 2, 1, 3], attributes)),
  DequantizeLinear: op(3, BLOCKING, (call, { axis, block_size, output_dtype }) => {
    const x = call.input(0);
    const [scale, zero] = [1, 2].map((index) =>
      call.has(index) ? spread(call.input(index), x, axis, block_size) : undefined,
    );
    const dtype = output_dtype ? dtypeOfNumber(output_dtype) : call.type(1).dtype;
    return as(centred(x, zero).mul(asFloat(scale as Tensor)), dtype);
  }),
  DynamicQuantizeLinear: op(1, {}, (call) => quantizedDynamically(call.input(0))),
  MatMulInteger: op(4, {}, (call) => integerProduct(call, [0, 2, 1, 3])),
  QLinearConv: op(9, CONVOLUTION, (call, attributes) => {
    const sums = integerConvolution(call, [0, 2, 3, 5], attributes);
    const biased = plus(sums, call.has(8) ? spread(call.input(8), sums, 1) : undefined);
    const scale = call
      .input(1)
      .mul(spread(call.input(4), sums, 1))
      .div(call.input(6));
    return quantized(biased.cast("f32").mul(scale), call.input(7), call.type(7).dtype);
  }),
  QLinearMatMul: op(8, {}, async (call) => {
    const [ofLeft, ofRight, ofResult] = [1, 4, 6].map((index) => asFloat(call.input(index)));
    const scale = (isOne(ofLeft) || ofLeft.shape.length > 1 ? ofLeft : ofLeft.unsqueeze(1))
      .mul(ofRight)
      .div(ofResult);
    const [a, b] = [call.type(0), call.type(3)];
    const sums =
      isFloat(a) || isFloat(b)
        ? centred(call.input(0), call.input(2)).matmul(centred(call.input(3), call.input(5)), call.product)
        : await integerProduct(call, [0, 2, 3, 5]);
    return quantized(as(sums, "f32").mul(scale), call.input(7), call.type(7).dtype);
  }),
  QuantizeLinear: op(3, { ...BLOCKING, saturate: 1, precision: 0 }, (call, attributes) => {
    const { axis, block_size, output_dtype, precision, saturate } = attributes;
    const x = call.input(0);
    const scale = spread(call.input(1), x, axis, block_size);
    const zero = call.has(2) ? spread(call.input(2), x, axis, block_size) : undefined;
    const working = precision ? dtypeOfNumber(precision) : scale.dtype;
    const steps = asFloat(as(x, working).div(as(scale, working)).cast(working));
    return quantized(steps, zero, zero?.dtype ?? dtypeOfNumber(output_dtype || 2), saturate);
  }),

  "com.microsoft.DynamicQuantizeMatMul": op(5, {}, async (call) => {
    const [bytes, scale, zero] = quantizedDynamically(call.input(0));
    const sums = await integerProduct(call, [0, 0, 1, 3], centred(bytes, zero));
    return plus(sums.cast("f32").mul(scale.mul(call.input(2))), call.optional(4));
  }),
  "com.microsoft.GatherBlockQuantized": op(
    4,
    { bits: oneOf(4, 2, 8), block_size: 128, gather_axis: oneOf(0), quantize_axis: oneOf(1, -1) },
    (call, { bits, block_size }) => {
      const [data, scales, zeros] = [0, 2, 3].map((index) => call.optional(index)?.gather(call.input(1)));
      demand(data && scales && call.type(0).shape.length === 2, "its table must be a matrix with scales");
      // 4-bit types have been widened. Bytes hold several values, whose zero point is by default their middle.
      const isPacked = !call.node.widens;
      const values = isPacked ? unpacked(data, bits) : data;
      const given = zeros && spread(isPacked ? unpacked(zeros, bits) : zeros, values, -1, block_size);
      const centre = given ?? call.constant([isPacked ? 2 ** (bits - 1) : 0], []);
      return as(centred(values, centre).mul(spread(scales, values, -1, block_size)), scales.dtype);
    },
  ),
  "com.microsoft.MatMulIntegerToFloat": op(7, {}, async (call) => {
    const sums = await integerProduct(call, [0, 4, 1, 5]);
    return as(
      plus(sums.cast("f32").mul(call.input(2).mul(call.input(3))), call.optional(6)),
      call.type(2).dtype,
    );
  }),
  "com.microsoft.MatMulNBits": op(
    6,
    {
      K: required(NUMBER),
      N: required(NUMBER),
      /** It allows less accuracy. */
      accuracy_level: 0,
      bits: oneOf(4, 2, 8),
      block_size: required(NUMBER),
      weight_prepacked: oneOf(0),
    },
    async (call, { K: depth, N: columns, bits, block_size }) => {
      const [weights] = await call.derived([1, 2, 3, 4], (own) => {
        const rowsOf = (index: number): Tensor => own.input(index).reshape([columns, -1]);
        const values = sliceAlong(unpacked(rowsOf(1), bits), 1, [0, depth]);
        const blocks = own.optional(4) ?? counting(own, depth).floorDivide(block_size);
        const zeros = own.has(3) ? unpacked(rowsOf(3), isFloat(own.type(3)) ? 8 : bits) : undefined;
        const centre = zeros?.gather(blocks, 1) ?? own.constant([2 ** (bits - 1)], []);
        return [as(centred(values, centre).mul(rowsOf(2).gather(blocks, 1)), own.type(2).dtype)];
      });
      return plus(call.input(0).matmul(weights.transpose(), call.product), call.optional(5));
    },
  ),
};
