// Every op whose first argument is a tensor. The package exports each as a function, and each is also a method.
import { limitArguments } from "../arguments.js";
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

export const cast = limitArguments("cast", elementwise.cast, 2);
export const conj = limitArguments("conj", elementwise.conj, 1);
export const imag = limitArguments("imag", elementwise.imag, 1);
export const powi = limitArguments("powi", elementwise.powi, 2);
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

export const {
  add,
  sub,
  mul,
  div,
  floorDivide,
  remainder,
  maximum,
  minimum,
  neg,
  abs,
  reciprocal,
  sqrt,
  rsqrt,
  exp,
  exp2,
  expm1,
  log,
  log2,
  log1p,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  tanh,
  asinh,
  acosh,
  atanh,
  pow,
  xlogy,
  atan2,
  hypot,
  ceil,
  floor,
  round,
  erf,
  sigmoid,
  silu,
  gelu,
  relu,
  equal,
  notEqual,
  less,
  lessEqual,
  greater,
  greaterEqual,
  logicalAnd,
  logicalOr,
  logicalXor,
  logicalNot,
} = elementwise.TABLE_FUNCTIONS;
