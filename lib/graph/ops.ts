// Every elementwise op: what it takes, what it gives and what it means. Shapes always broadcast.
import type { Category, Complex, DType } from "./dtype.js";
import * as complex from "./reference/complex.js";
import * as integer from "./reference/integer.js";
import * as real from "./reference/real.js";

/** An op's meaning in each category that it is defined on. It refuses the others, or converts them. */
export interface Meanings {
  readonly bool?: (...operands: boolean[]) => boolean;
  /** Exact. The result then wraps into its dtype. */
  readonly integer?: (...operands: bigint[]) => bigint | boolean;
  readonly float?: (...operands: number[]) => number | boolean | Complex;
  readonly complex?: (...operands: Complex[]) => Complex | number | boolean;
}

export interface OpInfo extends Meanings {
  readonly arity: 1 | 2;
  /** The result's dtype, where it is not that of the operands. */
  readonly gives?: "bool" | "real" | "complex";
}

function withArity<const Arity extends 1 | 2>(arity: Arity) {
  return <const M extends Omit<OpInfo, "arity">>(meanings: M): NoInfer<M> & { arity: Arity } => ({
    ...meanings,
    arity,
  });
}

const unary = withArity(1);
const binary = withArity(2);
const same = <T>(x: T): T => x;

type Ordered = boolean | bigint | number;

function comparison(holds: (a: Ordered, b: Ordered) => boolean) {
  return binary({ gives: "bool", bool: holds, integer: holds, float: holds });
}

export const OPS = {
  add: binary({ integer: (a, b) => a + b, float: (a, b) => a + b, complex: complex.add }),
  sub: binary({ integer: (a, b) => a - b, float: (a, b) => a - b, complex: complex.sub }),
  mul: binary({ integer: (a, b) => a * b, float: (a, b) => a * b, complex: complex.mul }),
  div: binary({ float: (a, b) => a / b, complex: complex.div }),
  floorDivide: binary({ integer: integer.floorDivide }),
  remainder: binary({ integer: integer.remainder }),
  maximum: binary({ bool: (a, b) => a || b, integer: integer.max, float: Math.max }),
  minimum: binary({ bool: (a, b) => a && b, integer: integer.min, float: Math.min }),
  neg: unary({ integer: (x) => -x, float: (x) => -x, complex: complex.neg }),
  abs: unary({ gives: "real", integer: (x) => (x < 0n ? -x : x), float: Math.abs, complex: complex.abs }),
  reciprocal: unary({ float: (x) => 1 / x, complex: complex.reciprocal }),

  sqrt: unary({ float: Math.sqrt, complex: complex.sqrt }),
  rsqrt: unary({ float: (x) => 1 / Math.sqrt(x), complex: complex.rsqrt }),
  exp: unary({ float: Math.exp, complex: complex.exp }),
  exp2: unary({ float: (x) => 2 ** x, complex: complex.exp2 }),
  expm1: unary({ float: Math.expm1, complex: complex.expm1 }),
  log: unary({ float: Math.log, complex: complex.log }),
  log2: unary({ float: Math.log2, complex: complex.log2 }),
  log1p: unary({ float: Math.log1p, complex: complex.log1p }),
  sin: unary({ float: Math.sin, complex: complex.sin }),
  cos: unary({ float: Math.cos, complex: complex.cos }),
  tan: unary({ float: Math.tan, complex: complex.tan }),
  asin: unary({ float: Math.asin, complex: complex.asin }),
  acos: unary({ float: Math.acos, complex: complex.acos }),
  atan: unary({ float: Math.atan, complex: complex.atan }),
  sinh: unary({ float: Math.sinh, complex: complex.sinh }),
  cosh: unary({ float: Math.cosh, complex: complex.cosh }),
  tanh: unary({ float: Math.tanh, complex: complex.tanh }),
  asinh: unary({ float: Math.asinh, complex: complex.asinh }),
  acosh: unary({ float: Math.acosh, complex: complex.acosh }),
  atanh: unary({ float: Math.atanh, complex: complex.atanh }),
  pow: binary({ float: real.pow, complex: complex.pow }),
  xlogy: binary({ float: (x, y) => (x === 0 ? 0 : x * Math.log(y)), complex: complex.xlogy }),
  atan2: binary({ float: Math.atan2 }),
  hypot: binary({ float: Math.hypot }),

  ceil: unary({ integer: same, float: Math.ceil }),
  floor: unary({ integer: same, float: Math.floor }),
  round: unary({ integer: same, float: real.roundHalfToEven }),

  erf: unary({ float: real.erf }),
  sigmoid: unary({ float: real.sigmoid }),
  silu: unary({ float: real.silu }),
  gelu: unary({ float: real.gelu }),
  relu: unary({ integer: (x) => integer.max(x, 0n), float: (x) => Math.max(x, 0) }),

  equal: { ...comparison((a, b) => a === b), complex: complex.equal },
  notEqual: { ...comparison((a, b) => a !== b), complex: (a, b) => !complex.equal(a, b) },
  less: comparison((a, b) => a < b),
  lessEqual: comparison((a, b) => a <= b),
  greater: comparison((a, b) => a > b),
  greaterEqual: comparison((a, b) => a >= b),
  logicalAnd: binary({ bool: (a, b) => a && b }),
  logicalOr: binary({ bool: (a, b) => a || b }),
  logicalXor: binary({ bool: (a, b) => a !== b }),
  logicalNot: unary({ bool: (x) => !x }),

  complex: binary({ gives: "complex", float: (re, im) => ({ re, im }) }),
  real: unary({ gives: "real", complex: (z) => z.re }),
  imag: unary({ gives: "real", complex: (z) => z.im }),
  conj: unary({ complex: complex.conj }),
} as const satisfies Record<string, OpInfo>;

/** An op whose operands all have one dtype. */
export type UniformOp = keyof typeof OPS;

/** The ops that are defined on a category, so that a backend's table for it can be checked for gaps. */
export type OpsOn<C extends Category> = {
  [Op in UniformOp]: (typeof OPS)[Op] extends Record<C, unknown> ? Op : never;
}[UniformOp];

/**
 * The three whose operands differ in dtype: `cast(x)`, `where(bool, a, b)`, and `powi(x, integer)`, where x is a
 * float or complex.
 */
export type ElementwiseOp = UniformOp | "cast" | "where" | "powi";

export function isUniformOp(op: string): op is UniformOp {
  return Object.hasOwn(OPS, op);
}

export function isElementwise(op: string): op is ElementwiseOp {
  return isUniformOp(op) || op === "cast" || op === "where" || op === "powi";
}

export function resultDType(op: UniformOp, operand: DType): DType {
  const { gives }: OpInfo = OPS[op];
  if (gives === "bool") return "bool";
  if (gives === "complex") return operand === "f64" ? "c128" : "c64";
  if (gives === "real" && operand === "c64") return "f32";
  return gives === "real" && operand === "c128" ? "f64" : operand;
}

const ANY_NUMBER = { integer: true, float: true, complex: true } as const;
const ORDERED = { bool: true, integer: true, float: true } as const;
const FLOAT = { float: true } as const;
const FLOAT_OR_COMPLEX = { float: true, complex: true } as const;

// The categories that the ops outside the table above are defined on.

export const REDUCTIONS = {
  sum: ANY_NUMBER,
  prod: ANY_NUMBER,
  mean: FLOAT_OR_COMPLEX,
  max: ORDERED,
  min: ORDERED,
  argmax: ORDERED,
  var: FLOAT,
  std: FLOAT,
} as const;

export const NORMALIZATIONS = {
  softmax: FLOAT,
  logSoftmax: FLOAT,
  layerNorm: FLOAT,
  rmsNorm: FLOAT,
} as const;

export const OTHER_ARITHMETIC = { powi: FLOAT_OR_COMPLEX, matmul: ANY_NUMBER, attention: FLOAT } as const;

export type ReduceOp = keyof typeof REDUCTIONS;
export type NormalizeOp = keyof typeof NORMALIZATIONS;

/** "highest" is true f32 everywhere. The others choose the fidelity of a card's matrix unit: HiFi4, HiFi2, LoFi. */
export type Precision = "highest" | "high" | "medium" | "low";
