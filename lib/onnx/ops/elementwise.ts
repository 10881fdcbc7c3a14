import * as tt from "../../index.js";
import type { DType } from "../../ir/dtype.js";
import { broadcastShapes } from "../../ir/shape.js";
import type { Tensor } from "../../tensor/tensor.js";
import { dtypeOfNumber } from "../file/data-types.js";
import type { Call } from "../trace/call.js";
import { as, inFloat, isFloat } from "./common.js";
import { NUMBER, type Op, type Ops, oneOf, op, required, STRING } from "./definition.js";

const unary = (fn: (x: Tensor) => Tensor): Op => op(1, {}, (call) => fn(call.input(0)));
const binary = (fn: (a: Tensor, b: Tensor) => Tensor): Op =>
  op(2, {}, (call) => fn(call.input(0), call.input(1)));
const variadic = (fn: (a: Tensor, b: Tensor) => Tensor): Op =>
  op(Infinity, {}, (call) => call.inputs.reduce((a, b) => fn(a, b)));

/** ONNX rounds a quotient of integers towards 0. */
function truncatedQuotient(a: Tensor, b: Tensor): Tensor {
  const isBelow = a
    .remainder(b)
    .notEqual(0)
    .logicalAnd(a.less(0).notEqual(b.less(0)));
  return a.floorDivide(b).add(isBelow.cast(a.dtype));
}

/** No op of ours gives the exact remainder of floats. */
async function floatRemainder(call: Call, a: Tensor, b: Tensor, truncates: boolean): Promise<Tensor> {
  const shape = broadcastShapes("Mod", [a.shape, b.shape]);
  const dividends = (await call.read(a.broadcastTo(shape))) as number[];
  const divisors = (await call.read(b.broadcastTo(shape))) as number[];
  return call.table(shape, a.dtype, (i) => {
    const [rest, sign] = [dividends[i] % divisors[i], Math.sign(divisors[i])];
    if (truncates) return rest;
    return rest === 0 ? 0 * sign : rest + (rest * sign < 0 ? divisors[i] : 0);
  });
}

const LARGEST_F8: Partial<Record<DType, number>> = { f8e4m3: 448, f8e5m2: 57_344 };

export function converted(x: Tensor, dtype: DType, saturates: number): Tensor {
  const largest = saturates && x.dtype !== dtype && LARGEST_F8[dtype];
  return as(largest ? as(x, x.dtype === "f64" ? "f64" : "f32").clamp(-largest, largest) : x, dtype);
}

/** `round_mode` is only for a type that we lack. */
const CASTING = { saturate: 1, round_mode: STRING };
/** Up to here, repeated multiplication is as accurate as `pow`. */
const LARGEST_UNROLLED_POWER = 4;

export const ELEMENTWISE_OPS: Ops = {
  Abs: unary(tt.abs),
  Acos: unary(tt.acos),
  Acosh: unary(tt.acosh),
  Asin: unary(tt.asin),
  Asinh: unary(tt.asinh),
  Atan: unary(tt.atan),
  Atanh: unary(tt.atanh),
  BitwiseNot: unary(tt.bitwiseNot),
  Ceil: unary(tt.ceil),
  Cos: unary(tt.cos),
  Cosh: unary(tt.cosh),
  Erf: unary((x) => as(x.erf(), x.dtype)),
  Exp: unary(tt.exp),
  Expm1: unary(tt.expm1),
  Floor: unary(tt.floor),
  IsNaN: unary((x) => x.notEqual(x)),
  Log: unary(tt.log),
  Log1p: unary(tt.log1p),
  Neg: unary(tt.neg),
  Not: unary(tt.logicalNot),
  Reciprocal: unary(tt.reciprocal),
  Round: unary(tt.round),
  Sign: unary(tt.sign),
  Sin: unary(tt.sin),
  Sinh: unary(tt.sinh),
  Sqrt: unary(tt.sqrt),
  Tan: unary(tt.tan),

  Add: binary(tt.add),
  And: binary(tt.logicalAnd),
  BitwiseAnd: binary(tt.bitwiseAnd),
  BitwiseOr: binary(tt.bitwiseOr),
  BitwiseXor: binary(tt.bitwiseXor),
  Div: binary((a, b) => (isFloat(a) ? a.div(b) : truncatedQuotient(a, b))),
  Equal: binary(tt.equal),
  Greater: binary(tt.greater),
  GreaterOrEqual: binary(tt.greaterEqual),
  Less: binary(tt.less),
  LessOrEqual: binary(tt.lessEqual),
  Mul: binary(tt.mul),
  Or: binary(tt.logicalOr),
  Sub: binary(tt.sub),
  Xor: binary(tt.logicalXor),

  Max: variadic(tt.maximum),
  Min: variadic(tt.minimum),
  Sum: variadic(tt.add),
  Mean: op(Infinity, {}, ({ inputs }) =>
    inFloat(inputs[0], (first) => inputs.slice(1).reduce(tt.add, first).div(inputs.length)),
  ),

  BitShift: op(2, { direction: oneOf("LEFT", "RIGHT") }, (call, { direction }) =>
    (direction === "LEFT" ? tt.leftShift : tt.rightShift)(call.input(0), call.input(1)),
  ),
  Cast: op(1, { to: required(NUMBER), ...CASTING }, (call, { to, saturate }) => {
    const dtype = dtypeOfNumber(to);
    return call.type(0).dtype === dtype ? call.operand(0) : converted(call.input(0), dtype, saturate);
  }),
  CastLike: op(2, CASTING, (call, { saturate }) => converted(call.input(0), call.type(1).dtype, saturate), {
    readsOnlyTypeOf: 1,
  }),
  Clip: op(3, { min: NUMBER, max: NUMBER }, (call, attributes) => {
    const [min, max] = [call.optional(1) ?? attributes.min, call.optional(2) ?? attributes.max];
    return min === undefined && max === undefined ? call.input(0) : call.input(0).clamp(min, max);
  }),
  IsInf: op(1, { detect_negative: 1, detect_positive: 1 }, (call, { detect_negative, detect_positive }) => {
    const x = call.input(0);
    const detects = (infinity: number, flag: number): Tensor => x.equal(infinity).logicalAnd(flag !== 0);
    return detects(-Infinity, detect_negative).logicalOr(detects(Infinity, detect_positive));
  }),
  Mod: op(2, { fmod: 0 }, (call, { fmod }) => {
    const [a, b] = [call.input(0), call.input(1)];
    if (isFloat(a)) return floatRemainder(call, a, b, fmod !== 0);
    return fmod ? a.sub(truncatedQuotient(a, b).mul(b)) : a.remainder(b);
  }),
  Pow: op(2, {}, (call) => {
    const [base, exponent = Number.NaN] = [call.input(0), call.known(1)];
    if (!isFloat(base)) return base.cast("f64").pow(call.input(1).cast("f64")).cast(base.dtype);
    if (Number.isInteger(exponent) && Math.abs(exponent) <= LARGEST_UNROLLED_POWER)
      return base.powi(exponent);
    return inFloat(base, (x) => x.pow(as(call.input(1), x.dtype)));
  }),
  Where: op(3, {}, (call) => tt.where(call.input(0), call.input(1), call.input(2))),
};
