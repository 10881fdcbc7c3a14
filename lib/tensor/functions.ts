// Every op whose first argument is a tensor. The package exports each as a function, and each is also a method.
import { limitArguments } from "../support/arguments.js";
import * as assignment from "./assign.js";
import * as attending from "./attention.js";
import * as elementwise from "./elementwise.js";
import * as products from "./matmul.js";
import * as movement from "./movement.js";
import * as quantizing from "./quantize.js";
import * as reductions from "./reductions.js";
import * as views from "./views.js";

export const assign = limitArguments("assign", assignment.assign, 3);
export const attention = limitArguments("attention", attending.attention, 4);
export const matmul = limitArguments("matmul", products.matmul, 3);
export const quantize = limitArguments("quantize", quantizing.quantize, 2);

/**
 * Converts to another dtype.
 *
 * A float becomes an integer by truncation, saturating, with NaN as 0.
 */
export const cast = limitArguments("cast", elementwise.cast, 2);
/** The complex conjugate. A real tensor is its own. */
export const conj = limitArguments("conj", elementwise.conj, 1);
/** The imaginary part. That of a real tensor is 0. */
export const imag = limitArguments("imag", elementwise.imag, 1);
export const powi = limitArguments("powi", elementwise.powi, 2);
/** The real part. A real tensor is its own. */
export const real = limitArguments("real", elementwise.real, 1);
export const where = limitArguments("where", elementwise.where, 3);

export const gather = limitArguments("gather", movement.gather, 3);
export const pad = limitArguments("pad", movement.pad, 3);
export const tilize = limitArguments("tilize", movement.tilize, 1);
export const untilize = limitArguments("untilize", movement.untilize, 3);

export const argmax = limitArguments("argmax", reductions.argmax, 3);
export const max = limitArguments("max", reductions.max, 3);
export const mean = limitArguments("mean", reductions.mean, 3);
export const min = limitArguments("min", reductions.min, 3);
export const prod = limitArguments("prod", reductions.prod, 3);
export const std = limitArguments("std", reductions.std, 3);
export const sum = limitArguments("sum", reductions.sum, 3);
const variance = limitArguments("var", reductions.variance, 3);

export { variance as var };

export const softmax = limitArguments("softmax", reductions.softmax, 2);
export const logSoftmax = limitArguments("logSoftmax", reductions.logSoftmax, 2);
/** Along the last axis: `(x - mean) / sqrt(var + epsilon) * weight + bias`. */
export const layerNorm = limitArguments("layerNorm", reductions.layerNorm, 2);
/** Along the last axis: `x / sqrt(mean(x^2) + epsilon) * weight + bias`. */
export const rmsNorm = limitArguments("rmsNorm", reductions.rmsNorm, 2);

export const broadcastTo = limitArguments("broadcastTo", views.broadcastTo, 2);
export const permute = limitArguments("permute", views.permute, 2);
export const reshape = limitArguments("reshape", views.reshape, 2);
export const transpose = limitArguments("transpose", views.transpose, 3);
export const { slice } = views;

const { unary, binary } = elementwise;

/** The sum `a + b`. Integers wrap. */
export const add = binary("add");
/** The difference `a - b`. Integers wrap. */
export const sub = binary("sub");
/** The product `a * b`. Integers wrap. */
export const mul = binary("mul");
/** The quotient `a / b`. Integers become floats first. */
export const div = binary("div");
/** The quotient of integers, rounded down. Dividing by 0 gives 0. */
export const floorDivide = binary("floorDivide");
/** What `floorDivide` leaves, which has the sign of `b`. Dividing by 0 gives 0. */
export const remainder = binary("remainder");
/** The larger of `a` and `b`. NaN wins. */
export const maximum = binary("maximum");
/** The smaller of `a` and `b`. NaN wins. */
export const minimum = binary("minimum");
/** The negative, `-x`. */
export const neg = unary("neg");
/** The absolute value. That of a complex tensor is real. */
export const abs = unary("abs");
/** -1, 0 or 1, as `x` is negative, zero or positive. NaN stays NaN. */
export const sign = unary("sign");
/** The reciprocal, `1 / x`. */
export const reciprocal = unary("reciprocal");

/** The square root. */
export const sqrt = unary("sqrt");
/** The reciprocal of the square root. */
export const rsqrt = unary("rsqrt");
/** The exponential, `e^x`. */
export const exp = unary("exp");
/** The power of two, `2^x`. */
export const exp2 = unary("exp2");
/** `e^x - 1`, accurate near 0. */
export const expm1 = unary("expm1");
/** The natural logarithm. */
export const log = unary("log");
/** The logarithm to base 2. */
export const log2 = unary("log2");
/** `log(1 + x)`, accurate near 0. */
export const log1p = unary("log1p");
/** The sine of an angle in radians. */
export const sin = unary("sin");
/** The cosine of an angle in radians. */
export const cos = unary("cos");
/** The tangent of an angle in radians. */
export const tan = unary("tan");
/** The inverse sine, in radians. */
export const asin = unary("asin");
/** The inverse cosine, in radians. */
export const acos = unary("acos");
/** The inverse tangent, in radians. */
export const atan = unary("atan");
/** The hyperbolic sine. */
export const sinh = unary("sinh");
/** The hyperbolic cosine. */
export const cosh = unary("cosh");
/** The hyperbolic tangent. */
export const tanh = unary("tanh");
/** The inverse hyperbolic sine. */
export const asinh = unary("asinh");
/** The inverse hyperbolic cosine. */
export const acosh = unary("acosh");
/** The inverse hyperbolic tangent. */
export const atanh = unary("atanh");
/** `a` to the power `b`. For a whole power, see `powi`. */
export const pow = binary("pow");
/** `a * log(b)`, but 0 wherever `a` is 0. */
export const xlogy = binary("xlogy");
/** The angle, in radians, of the point whose y is `a` and whose x is `b`. */
export const atan2 = binary("atan2");
/** `sqrt(a^2 + b^2)`, with no overflow on the way. */
export const hypot = binary("hypot");

/** Rounds up to a whole number. */
export const ceil = unary("ceil");
/** Rounds down to a whole number. */
export const floor = unary("floor");
/** Rounds to the nearest whole number. Halves go to the even one. */
export const round = unary("round");

/** The error function. */
export const erf = unary("erf");
/** The logistic function, `1 / (1 + e^-x)`. */
export const sigmoid = unary("sigmoid");
/** `x * sigmoid(x)`, also called swish. */
export const silu = unary("silu");
/** The exact GELU, `x * (1 + erf(x / sqrt(2))) / 2`. */
export const gelu = unary("gelu");
/** `maximum(x, 0)`. */
export const relu = unary("relu");

/** Whether `a` equals `b`. NaN equals nothing. */
export const equal = binary("equal");
/** Whether `a` differs from `b`. NaN differs from everything. */
export const notEqual = binary("notEqual");
/** Whether `a < b`. */
export const less = binary("less");
/** Whether `a <= b`. */
export const lessEqual = binary("lessEqual");
/** Whether `a > b`. */
export const greater = binary("greater");
/** Whether `a >= b`. */
export const greaterEqual = binary("greaterEqual");
/** Whether neither `a` nor `b` is 0. */
export const logicalAnd = binary("logicalAnd");
/** Whether `a` or `b` is not 0. */
export const logicalOr = binary("logicalOr");
/** Whether exactly one of `a` and `b` is 0. */
export const logicalXor = binary("logicalXor");
/** Whether `x` is 0. */
export const logicalNot = unary("logicalNot");

/** The bits that are set in both `a` and `b`, which are integers or bools. */
export const bitwiseAnd = binary("bitwiseAnd");
/** The bits that are set in `a` or in `b`, which are integers or bools. */
export const bitwiseOr = binary("bitwiseOr");
/** The bits that are set in exactly one of `a` and `b`, which are integers or bools. */
export const bitwiseXor = binary("bitwiseXor");
/** Flips every bit of an integer or a bool. */
export const bitwiseNot = unary("bitwiseNot");
/**
 * Moves the bits of the integer `a` up by `b` places.
 *
 * A count that is negative, or not below the dtype's width, gives 0.
 */
export const leftShift = binary("leftShift");
/**
 * Moves the bits of the integer `a` down by `b` places, and keeps its sign.
 *
 * A count that is negative, or not below the dtype's width, leaves only the sign.
 */
export const rightShift = binary("rightShift");
